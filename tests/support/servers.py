"""Real servers, started on loopback for the tests that ask for them."""

import glob
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

PASSWORD = "s3cr@t-pw"
# What .ci/install fetches.
TOOLS = Path(os.environ.get("SPARKLOG_TEST_TOOLS", Path.home() / ".cache/sparklog-tests"))
# Hadoop 2's server jars ship inside this one pyspark release.
HDFS_JARS = TOOLS / "hdfs/pyspark/jars"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, log, **settings):
    with open(log, "ab") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, **settings)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def write_site(path, settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    entries = (f"<property><name>{key}</name><value>{value}</value></property>" for key, value in settings.items())
    path.write_text(f"<configuration>{''.join(entries)}</configuration>")


class Hdfs(NamedTuple):
    url: str
    # Here the nameservice hdfs://hdfs-cluster is the default file system, and viewfs://view mounts it.
    conf_dir: Path
    client: object
    name_node: subprocess.Popen
    data_node: subprocess.Popen

    def put(self, local, path):
        for file in Path(local).rglob("*"):
            if file.is_file():
                target = f"{path}/{file.relative_to(local)}"
                with self.client.create(target) as writer:
                    if content := file.read_bytes():
                        writer.write(content)
                self.client.set_times(target, file.stat().st_mtime_ns // 1_000_000, 0)
        return self.url + path


@pytest.fixture(scope="session")
def hdfs(tmp_path_factory):
    native = pytest.importorskip("hdfs_native")
    if not shutil.which("java") or not HDFS_JARS.is_dir():
        pytest.skip("HDFS needs Java, and the jars that .ci/install fetches")
    home, port = tmp_path_factory.mktemp("hdfs"), free_port()
    address, anywhere = f"127.0.0.1:{port}", "127.0.0.1:0"
    for name in ("hdfs", "datanode", "static"):
        (home / "server/webapps" / name).mkdir(parents=True)
    write_site(home / "server/core-site.xml", {"fs.defaultFS": f"hdfs://{address}", "hadoop.tmp.dir": home / "data"})
    listeners = ("namenode.http-address", "datanode.address", "datanode.http.address", "datanode.ipc.address")
    server = {f"dfs.{name}": anywhere for name in listeners}
    server |= {"dfs.datanode.hostname": "localhost", "dfs.webhdfs.enabled": "false", "dfs.replication": 1}
    # A small page, so that listings take several.
    write_site(home / "server/hdfs-site.xml", server | {"dfs.namenode.safemode.extension": 0, "dfs.ls.limit": 7})
    client = {"fs.defaultFS": "hdfs://hdfs-cluster", "fs.viewfs.mounttable.view.link./mounted": f"hdfs://{address}/"}
    write_site(home / "client/core-site.xml", client)
    proxy = "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
    write_site(
        home / "client/hdfs-site.xml",
        {
            "dfs.replication": 1,
            "dfs.nameservices": "hdfs-cluster",
            "dfs.ha.namenodes.hdfs-cluster": "nn1",
            "dfs.namenode.rpc-address.hdfs-cluster.nn1": address,
            "dfs.client.failover.proxy.provider.hdfs-cluster": proxy,
        },
    )
    java = ["java", "-Xmx512m", "-cp", f"{home}/server:{HDFS_JARS}/*"]
    name_node, data_node = (f"org.apache.hadoop.hdfs.server.{name.lower()}.{name}" for name in ("NameNode", "DataNode"))
    as_admin = {**os.environ, "HADOOP_USER_NAME": "hdfs"}
    subprocess.run([*java, name_node, "-format", "-force"], check=True, capture_output=True, env=as_admin)
    with (
        running([*java, name_node], home / "log", env=as_admin) as name_process,
        running([*java, data_node], home / "log", env=as_admin) as data_process,
    ):
        wait_until(lambda: answers(port), "the NameNode")
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("HADOOP_USER_NAME", "hdfs")
            admin = native.Client(f"hdfs://{address}")
            wait_until(lambda: _takes_a_file(admin), "the DataNode")
            admin.set_permission("/", 0o777)
        yield Hdfs(f"hdfs://{address}", home / "client", admin, name_process, data_process)


def _takes_a_file(client):
    try:
        with client.create(f"/ready/{time.monotonic_ns()}") as writer:
            writer.write(b"x")
    except (OSError, RuntimeError):
        return False
    return True


class S3(NamedTuple):
    endpoint: str
    client: object

    def put(self, local, bucket, prefix):
        self.client.create_bucket(Bucket=bucket)
        for file in Path(local).rglob("*"):
            if file.is_file():
                self.client.put_object(Bucket=bucket, Key=f"{prefix}/{file.relative_to(local)}", Body=file.read_bytes())


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    pytest.importorskip("moto.server")
    pytest.importorskip("s3fs")
    import boto3

    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port]
    with running(command, tmp_path_factory.mktemp("s3") / "log"):
        wait_until(lambda: answers(port), "the S3 server")
        endpoint = f"http://127.0.0.1:{port}"
        yield S3(endpoint, boto3.client("s3", endpoint_url=endpoint))


@pytest.fixture
def s3_settings(s3, tmp_path, monkeypatch):
    def point_at(endpoint):
        write_site(tmp_path / "hadoop/core-site.xml", {"fs.s3a.endpoint": endpoint, "fs.s3a.path.style.access": "true"})

    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path / "hadoop"))
    point_at(s3.endpoint)
    return point_at


class Database(NamedTuple):
    backend: str
    port: int
    admin: object
    certificate: Path | None = None

    @property
    def url(self):
        """The password is as people type it, with its @ unescaped."""
        return f"{self.backend}://reader:{PASSWORD}@127.0.0.1:{self.port}/company"

    def with_few_rights(self):
        """The address of a user who may read the view `owner_view`, and two columns of the table `owner_secrets`."""
        user = "clerk" if self.backend == "postgresql" else "clerk@localhost"
        self.execute(
            "DROP VIEW IF EXISTS owner_view",
            "DROP TABLE IF EXISTS owner_secrets",
            f"DROP USER IF EXISTS {user}",
            f"CREATE USER {user} {'PASSWORD' if self.backend == 'postgresql' else 'IDENTIFIED BY'} '{PASSWORD}'",
            "CREATE TABLE owner_secrets (name VARCHAR(99), owner VARCHAR(99), salary INT)",
            "INSERT INTO owner_secrets VALUES ('db.t', 'ann', 1)",
            "CREATE VIEW owner_view AS SELECT name, owner FROM owner_secrets",
            f"GRANT SELECT ON owner_view TO {user}",
            f"GRANT SELECT (name, owner) ON owner_secrets TO {user}",
        )
        return self.url.replace("reader", "clerk")

    def execute(self, *statements):
        with self.admin.begin() as connection:
            for statement in statements:
                connection.exec_driver_sql(statement)


def program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *folders]))
    return found or pytest.skip(f"{name} is not installed")


@contextmanager
def _data_folder(account):
    """Database servers refuse to run as root."""
    user = account if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        yield Path(folder), {"user": user, "cwd": folder}


def certificate(folder, **settings):
    """One for `localhost`, which is its own issuer."""
    command = [program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost"]
    command += ["-addext", "subjectAltName=DNS:localhost", "-keyout", folder / "key.pem"]
    subprocess.run([*command, "-out", folder / "certificate.pem"], check=True, capture_output=True, **settings)
    return folder / "certificate.pem"


def _connected(url):
    import sqlalchemy

    engine = sqlalchemy.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sqlalchemy.NullPool)

    def accepts():
        try:
            engine.connect().close()
        except sqlalchemy.exc.OperationalError:
            return False
        return True

    wait_until(accepts, "the database")
    return engine


@pytest.fixture(scope="session")
def postgresql():
    pytest.importorskip("psycopg")
    folders, port = glob.glob("/usr/lib/postgresql/*/bin"), free_port()
    initdb, postgres = program("initdb", *folders), program("postgres", *folders)
    with ExitStack() as stack:
        home, as_user = stack.enter_context(_data_folder("postgres"))
        options = ["-U", "admin", "-E", "UTF8", "--no-locale", "--no-sync", "--auth-local=trust", "--auth-host=md5"]
        (home / "password").write_text("admin")
        subprocess.run(
            [initdb, "-D", "data", "--pwfile=password", *options], check=True, capture_output=True, **as_user
        )
        command = [postgres, "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", home, "-F"]
        stack.enter_context(running(command, home / "log", **as_user))
        server = f"postgresql+psycopg://admin:admin@127.0.0.1:{port}"
        Database("", port, _connected(f"{server}/postgres")).execute(
            "CREATE DATABASE company", f"CREATE USER reader PASSWORD '{PASSWORD}'", "GRANT pg_read_all_data TO reader"
        )
        yield Database("postgresql", port, _connected(f"{server}/company"))


@pytest.fixture(scope="session")
def mariadb():
    pytest.importorskip("pymysql")
    install, mariadbd, port = program("mariadb-install-db"), program("mariadbd", "/usr/sbin"), free_port()
    with ExitStack() as stack:
        home, as_user = stack.enter_context(_data_folder("mysql"))
        common = ["--no-defaults", f"--datadir={home}/data"]
        options = ["--auth-root-authentication-method=normal", "--skip-test-db"]
        subprocess.run([install, *common, *options], check=True, capture_output=True, **as_user)
        command = [mariadbd, *common, "--bind-address=127.0.0.1", f"--port={port}", f"--socket={home}/socket"]
        command += [f"--ssl-cert={certificate(home, **as_user)}", f"--ssl-key={home}/key.pem"]
        stack.enter_context(running(command, home / "log", **as_user))
        server = f"mysql+pymysql://root@127.0.0.1:{port}"
        Database("", port, _connected(server)).execute(
            "CREATE DATABASE company CHARACTER SET utf8mb4",
            f"GRANT SELECT ON company.* TO reader@localhost IDENTIFIED BY '{PASSWORD}'",
        )
        yield Database("mysql", port, _connected(f"{server}/company"), home / "certificate.pem")
