def on_ui_tree_changed(tree):
    return tree.sort("random")


def handle_next_ui_object(ui):
    if not ui.click():
        ui.swipe("up")
