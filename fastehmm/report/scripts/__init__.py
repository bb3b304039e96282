"""The page's scripts. They share one scope, and so need no modules or build."""

ORDER = (
    *("basics", "family", "spelling", "layout", "words", "colours"),
    *("canvas_pen", "svg_pen", "legend", "scene", "paint_cells", "paint_tree", "paint_tracks"),
    *("viewer", "pointer", "keyboard", "tools", "search", "pager", "events", "sequence", "sites"),
    *("figures", "printing", "start"),
)
