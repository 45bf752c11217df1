"""What a static file called its columns, which reads better than their names in SQL."""

from lookback.tasks.task import Task
from lookback.workspace import sources


def static_headers(task: Task) -> dict[str, str]:
    """By feature."""
    loaded = sources.raw_tables(task.workspace)
    headers: dict[str, str] = {}
    for view in task.views:
        if view.table.is_static and view.source in loaded:
            prefix = "" if view is task.view else f"{view.name}:"
            names = sources.staging_names(sources.record(task.workspace, view.source))
            headers |= {prefix + name: header for header, name in names.items() if name in view.table.features}
    return headers
