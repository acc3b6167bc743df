"""A Kerberos realm on loopback."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from servers import answers, free_port, program, running, wait_until
from sparks import BRIEF_JVM

REALM = "SPARKLOG.TEST"
USER = "oncall"
SERVICE, WEB = f"hadoop/localhost@{REALM}", f"HTTP/localhost@{REALM}"


class Realm(NamedTuple):
    config: Path
    keytab: Path

    @property
    def java_options(self):
        return f"{BRIEF_JVM} -Djava.security.krb5.conf={self.config}"

    def ticket(self, cache, lifetime="4h"):
        """The variables of a shell in which the user has run kinit."""
        variables = {"KRB5_CONFIG": str(self.config), "KRB5CCNAME": f"FILE:{cache}"}
        command = [program("kinit"), "-k", "-t", self.keytab, "-l", lifetime, USER]
        subprocess.run(command, env={**os.environ, **variables}, check=True)
        return variables


@contextmanager
def realm(home):
    kdc, database, admin = (program(name, "/usr/sbin") for name in ("krb5kdc", "kdb5_util", "kadmin.local"))
    port, config, keytab = free_port(), home / "krb5.conf", home / "all.keytab"
    config.write_text(
        f"""
[libdefaults]
  default_realm = {REALM}
  dns_lookup_kdc = false
  dns_lookup_realm = false
  dns_canonicalize_hostname = false
  rdns = false
  udp_preference_limit = 1
  clockskew = 1
[realms]
  {REALM} = {{
    kdc = 127.0.0.1:{port}
    kdc_listen = 127.0.0.1:{port}
    kdc_tcp_listen = 127.0.0.1:{port}
    database_name = {home}/principals
    key_stash_file = {home}/stash
  }}
"""
    )
    env = {**os.environ, "KRB5_CONFIG": str(config), "KRB5_KDC_PROFILE": str(config)}
    subprocess.run([database, "create", "-s", "-P", "made-up"], env=env, check=True, capture_output=True)
    requests = "".join(f"addprinc -randkey {name}\nktadd -k {keytab} {name}\n" for name in (USER, SERVICE, WEB))
    subprocess.run([admin], input=requests, text=True, env=env, check=True, capture_output=True)
    with running([kdc, "-n"], home / "kdc.log", env=env):
        wait_until(lambda: answers(port), "the KDC")
        yield Realm(config, keytab)
