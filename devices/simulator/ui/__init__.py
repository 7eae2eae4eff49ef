"""A small widget toolkit: views in dp, drawn with a real font and dumped as uiautomator does."""
