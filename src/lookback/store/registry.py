"""A registry file that readers can use at any moment."""

import uuid
from datetime import UTC, datetime

from feast.feature_view import FeatureViewState
from feast.infra.registry.file import FileRegistryStore
from feast.protos.feast.core.Registry_pb2 import Registry

from lookback.workspace.files import replacing

# Feast dates a view's copy of its source by the clock, and `feast plan` takes another date for a change of the view.
UNDATED = datetime(1970, 1, 1, tzinfo=UTC)


class AtomicRegistryStore(FileRegistryStore):
    """Feast's own store empties the file before it writes it, and marks views as unfit to serve as they materialize.

    Online writes here are atomic, so a view can always serve. The mark would also outlive a killed materialization.
    """

    def _write_registry(self, registry_proto: Registry) -> None:
        for view in registry_proto.feature_views:
            if view.meta.state == FeatureViewState.MATERIALIZING.to_proto():
                view.meta.state = FeatureViewState.AVAILABLE_ONLINE.to_proto()
        views = [view.spec for view in registry_proto.feature_views]
        projections = [member for service in registry_proto.feature_services for member in service.spec.features]
        for holder in (*views, *projections):
            if holder.HasField("batch_source"):
                holder.batch_source.meta.created_timestamp.FromDatetime(UNDATED)
                holder.batch_source.meta.last_updated_timestamp.FromDatetime(UNDATED)
        registry_proto.version_id = str(uuid.uuid4())
        registry_proto.last_updated.GetCurrentTime()
        with replacing(self._filepath) as draft:
            draft.write_bytes(registry_proto.SerializeToString())
