"""Theme, widgets, dialogs and preferences that the editor's packages share."""
