"""What reviewers add to sessions."""
