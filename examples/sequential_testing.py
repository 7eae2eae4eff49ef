def on_ui_tree_changed(tree):
    previous = tree.previous_ui_tree
    if tree.completed_test and previous and not previous.completed_test:
        return tree.device.press("BACK")
    return tree.sort("untested")


def handle_next_ui_object(ui):
    if not ui.click():
        ui.swipe("up")
