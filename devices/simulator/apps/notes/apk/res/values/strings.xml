<?xml version="1.0" encoding="utf-8"?>
<resources>
    <string name="app_name">Notes</string>
    <string name="sign_in">Sign in</string>
    <string name="email">Email</string>
    <string name="password">Password</string>
    <string name="new_note">New note</string>
    <string name="save">Save</string>
    <string name="remind_me">Remind me</string>
    <string name="at_the_exact_time">At the exact time</string>
    <string name="sort_by_title">Sort by title</string>
    <string name="export_all">Export all</string>
    <string name="delete">Delete</string>
    <string name="all_notes">All notes</string>
    <string name="starred">Starred</string>
    <string name="timer">Timer</string>
    <string name="settings">Settings</string>
    <string name="compact_database">Compact database</string>
    <string name="rebuild_search_index">Rebuild search index</string>
</resources>
