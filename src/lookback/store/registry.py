"""A registry file that readers can use at any moment."""

import uuid

from feast.feature_view import FeatureViewState
from feast.infra.registry.file import FileRegistryStore
from feast.protos.feast.core.Registry_pb2 import Registry

from lookback.files import replacing


class AtomicRegistryStore(FileRegistryStore):
    """Feast's own store empties the file before it writes it, and marks views as unfit to serve as they materialize.

    Online writes here are atomic, so a view can always serve. The mark would also outlive a killed materialization.
    """

    def _write_registry(self, registry_proto: Registry) -> None:
        for view in registry_proto.feature_views:
            if view.meta.state == FeatureViewState.MATERIALIZING.to_proto():
                view.meta.state = FeatureViewState.AVAILABLE_ONLINE.to_proto()
        registry_proto.version_id = str(uuid.uuid4())
        registry_proto.last_updated.GetCurrentTime()
        with replacing(self._filepath) as draft:
            draft.write_bytes(registry_proto.SerializeToString())
