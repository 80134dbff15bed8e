"""Real mosquitto and NATS on loopback, set up from the text of docs/relay.md."""

import asyncio
import getpass
import re
import socket
import subprocess
import time
from contextlib import ExitStack

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from pawnbridge.opponents.friend.endpoints import Relay
from tests.rig.tools import ROOT, need

PASSWORD = "se/cret"
LOGIN = "chess:se%2Fcret@"
START_S = 60


def documented(path, changes):
    """The block that the page gives for this file."""
    page = (ROOT / "docs" / "relay.md").read_text()
    text = re.search(rf"`{re.escape(path)}`:\n\n```conf\n(.*?)```", page, re.DOTALL)[1]
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, str(new))
    return text


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def make_certificate(folder):
    """Returns the file for SSL_CERT_FILE."""
    folder.mkdir(parents=True, exist_ok=True)
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=relay"
    output = "-addext subjectAltName=IP:127.0.0.1 -keyout privkey.pem -out fullchain.pem"
    command = [need("openssl"), *request.split(), *output.split()]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "fullchain.pem"


class Server:
    def __init__(self, program, path, config, ports):
        path.write_text(config)
        self._command, self._ports = [need(program), "-c", path], ports
        self.log = path.with_suffix(".log")

    def start(self):
        with self.log.open("a") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log)
        try:
            self.wait_until(lambda: all(map(_answers, self._ports)))
        except BaseException:
            self.kill()
            raise

    def wait_until(self, condition):
        deadline = time.monotonic() + START_S
        while not condition():
            assert self._process.poll() is None and time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.02)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()


def _answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Mosquitto(Server):
    """The documented listeners, and one without TLS beside each. `urls` is by scheme."""

    def __init__(self, folder, certificate, topics="pawnbridge/#", more=""):
        folder.mkdir(parents=True, exist_ok=True)
        ports = dict(zip(("mqtts", "wss", "mqtt", "ws"), free_ports(4), strict=True))
        self.urls = {scheme: f"{scheme}://{LOGIN}127.0.0.1:{port}" for scheme, port in ports.items()}
        passwd = [need("mosquitto_passwd"), "-b", "-c", folder / "passwd", "chess", PASSWORD]
        subprocess.run(passwd, check=True, capture_output=True)
        (folder / "acl").write_text(documented("/etc/mosquitto/acl", {"pawnbridge/#": topics}))
        changes = {
            "8883 0.0.0.0": f"{ports['mqtts']} 127.0.0.1",
            "8084 0.0.0.0": f"{ports['wss']} 127.0.0.1",
            "/etc/mosquitto/certs": certificate.parent,
            "/etc/mosquitto": folder,
        }
        config = f"user {getpass.getuser()}\n{more}\n" + documented(
            "/etc/mosquitto/conf.d/pawnbridge.conf", changes
        )
        config += f"listener {ports['mqtt']} 127.0.0.1\n"
        config += f"listener {ports['ws']} 127.0.0.1\nprotocol websockets\n"
        super().__init__("mosquitto", folder / "mosquitto.conf", config, ports.values())


async def retained_at(url, put=()):
    """All that a broker retains, by topic, once it has been given the topics and messages in `put`."""
    relay, held, end = Relay.parse(url), {}, "pawnbridge/end"
    client = Client(CallbackAPIVersion.VERSION2)
    client.username_pw_set(relay.username, relay.password)
    client.on_message = lambda _, __, message: (
        (message.retain or message.topic == end) and held.update({message.topic: message.payload})
    )
    client.connect(relay.address.host, relay.address.port)
    for topic, payload in put:
        client.publish(topic, payload, retain=True)
    client.subscribe("pawnbridge/#")
    client.publish(end, b"end")
    async with asyncio.timeout(START_S):
        while not held.pop(end, None):
            client.loop(0.005)
            await asyncio.sleep(0)
    client.disconnect()
    return held


class NatsCluster(ExitStack):
    def __init__(self, folder, certificate):
        super().__init__()
        folder.mkdir(parents=True, exist_ok=True)
        ports = free_ports(9)
        clients, routes, mqtt = ports[:3], ports[3:6], ports[6:]
        self.urls = [f"mqtts://{LOGIN}127.0.0.1:{port}" for port in mqtt]
        self.nodes = []
        for index in range(3):
            changes = {
                "node1": f"node{index + 1}",
                "127.0.0.1:4222": f"127.0.0.1:{clients[index]}",
                "listen: 10.0.0.1:6222": f"listen: 127.0.0.1:{routes[index]}",
                **{f"10.0.0.{n + 1}:6222": f"127.0.0.1:{routes[n]}" for n in range(3)},
                "0.0.0.0:8883": f"127.0.0.1:{mqtt[index]}",
                "/var/lib/nats": folder / f"store{index}",
                "/etc/nats": certificate.parent,
                "PASSWORD": PASSWORD,
            }
            config = documented("/etc/nats-server.conf", changes)
            self.nodes.append(Server("nats-server", folder / f"node{index}.conf", config, [mqtt[index]]))

    def __enter__(self):
        with ExitStack() as started:
            for node in self.nodes:
                started.enter_context(node)
            self.nodes[0].wait_until(lambda: any(map(self.has_led, self.nodes)))
            self.push(started.pop_all())
        return self

    def restart(self):
        for node in self.nodes:
            node.kill()
            node.log.unlink()
        for node in self.nodes:
            node.start()
        self.nodes[0].wait_until(lambda: any(map(self.has_led, self.nodes)))

    @staticmethod
    def has_led(node):
        return "Self is new JetStream cluster metadata leader" in node.log.read_text()
