project: lookback
provider: local
entity_key_serialization_version: 3

registry:
  path: ../data/feast/registry.db
  registry_store_type: lookback.store.registry.AtomicRegistryStore
  cache_ttl_seconds: 30

offline_store:
  type: lookback.store.offline.LookbackOfflineStore

batch_engine:
  type: lookback.store.materialize.LookbackComputeEngine

online_store:
  type: lookback.store.online.LookbackOnlineStore
  # A SQLite file, or a Redis server to share, such as redis://localhost:6379/0
  location: ../data/feast/online.db
