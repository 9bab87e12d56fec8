"""The data folders of database servers. Files of different moments in one are damage, so it only counts whole."""

from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import NamedTuple


class Server(NamedTuple):
    name: str
    markers: tuple[str, ...]  # a folder that has all of these names is its data folder
    programs: tuple[str, ...] = ()
    pid_files: tuple[str, ...] = ("*.pid",)  # they have content only while it runs, or after a crash
    members: tuple[str, ...] = ("*",)  # which names in the folder are its data

    def owns(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self.members)

    def is_pid_file(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self.pid_files)


_MYSQL = ("mysqld", "mariadbd")
# Redis keeps its files in whatever folder it was started in, which is often the top of a project.
_REDIS = Server("Redis", (), ("redis-server", "valkey-server", "keydb-server"), (), ("*.rdb", "*.aof", "appendonlydir"))
_SERVERS = (
    Server("Postgres", ("PG_VERSION", "global"), ("postgres", "postmaster")),
    Server("MySQL", ("ibdata1",), _MYSQL),
    Server("MariaDB", ("aria_log_control",), _MYSQL),
    Server("MongoDB", ("WiredTiger",), ("mongod",), ("mongod.lock", "*.pid")),
    _REDIS._replace(markers=("dump.rdb",)),
    _REDIS._replace(markers=("appendonly.aof",)),
    _REDIS._replace(markers=("appendonlydir",)),
    Server("Elasticsearch", ("node.lock", "_state")),
    Server("etcd", ("snap", "wal"), ("etcd",)),
    Server("ClickHouse", ("uuid", "metadata", "store"), ("clickhouse", "clickhouse-server"), ("status",)),
    Server("InfluxDB", ("influxd.bolt", "engine"), ("influxd",)),
    Server("Neo4j", ("store_lock",)),
    Server("Kafka", ("meta.properties", "recovery-point-offset-checkpoint")),
    Server("Prometheus", ("queries.active", "wal"), ("prometheus",), ("lock",)),
    Server("Meilisearch", ("VERSION", "indexes", "tasks"), ("meilisearch",)),
    Server("LevelDB or RocksDB", ("CURRENT", "LOCK")),
    Server("LMDB", ("data.mdb", "lock.mdb"), members=("data.mdb", "lock.mdb"), pid_files=()),
)


def server_of(names: Collection[str]) -> Server | None:
    """The server whose data a folder with these names holds."""
    return next((server for server in _SERVERS if all(marker in names for marker in server.markers)), None)
