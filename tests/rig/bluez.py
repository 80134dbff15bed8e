"""A private D-Bus with a small org.bluez on it, so that bleak's real Linux backend runs without a radio.

    async with private_bluez(monkeypatch) as bluez:
        bluez.add(Peripheral("Name", {SERVICE: {RX: WRITABLE, TX: NOTIFYING}}, mtu=23))

Child processes reach it too, through DBUS_SYSTEM_BUS_ADDRESS. Call everything from the loop's thread.
"""

import asyncio
import itertools
from contextlib import asynccontextmanager

from dbus_fast import Message, MessageType, Variant

from tests.rig.bus import private_bus

WRITABLE = ("write", "write-without-response")
NOTIFYING = ("notify",)
ADAPTER_PATH = "/org/bluez/hci0"
ADAPTER, DEVICE = "org.bluez.Adapter1", "org.bluez.Device1"
SERVICE, CHARACTERISTIC = "org.bluez.GattService1", "org.bluez.GattCharacteristic1"
OBJECTS, PROPERTIES = "org.freedesktop.DBus.ObjectManager", "org.freedesktop.DBus.Properties"
ADVERTISING_S = 0.05
_SIGNATURES = {bool: "b", str: "s", list: "as", bytes: "ay"}
_SPECIAL_SIGNATURES = {"Adapter": "o", "Device": "o", "Service": "o", "RSSI": "n", "MTU": "q"}
_numbers = itertools.count(1)


class Peripheral:
    """One device. Override or assign the three `on_` methods; call `notify` and `drop`.

    `services` is {service uuid: {characteristic uuid: flags}}. `name`, `advertised` (service uuids),
    `advertising` and `mtu` (for the next connection) may be changed at any time.
    """

    def __init__(self, name, services, *, mtu=247, advertised=()):
        number = next(_numbers)
        self.address = f"C0:FF:EE:00:{number >> 8:02X}:{number & 255:02X}"
        self.path = f"{ADAPTER_PATH}/dev_{self.address.replace(':', '_')}"
        self.name, self.services, self.mtu, self.advertised = name, services, mtu, advertised
        self.advertising = True
        self.refusal = None  # BlueZ's words, if connecting fails although the device is there
        self.connected = False
        self.subscribed = {}  # characteristic uuid: its path
        self.bluez = None

    def on_connect(self):
        pass

    def on_disconnect(self):
        pass

    def on_write(self, uuid, data):
        pass

    def notify(self, uuid, data):
        """As on a real radio, it is lost if nobody has subscribed, and cut silently to the MTU."""
        if uuid in self.subscribed:
            self.bluez.change(self.subscribed[uuid], CHARACTERISTIC, Value=bytes(data[: self.mtu - 3]))

    def drop(self):
        """Ends the connection. Clear `advertising` first to stay out of reach."""
        if self.connected:
            self.connected, self.subscribed = False, {}
            self.bluez.change(self.path, DEVICE, ServicesResolved=False, Connected=False)
            self.bluez.remove_below(self.path)
            self.on_disconnect()


class Refusal(Exception):
    """A D-Bus error's name and text."""


def _variants(properties):
    return {
        name: Variant(_SPECIAL_SIGNATURES.get(name) or _SIGNATURES[type(value)], value)
        for name, value in properties.items()
    }


class Bluez:
    def __init__(self, bus):
        self.frozen = False  # like a hung bluetoothd: no answers and no signals
        self._bus = bus
        self._peripherals = {}
        self._scanners = set()
        self._objects = {}
        self._publish(ADAPTER_PATH, ADAPTER, Address="C0:FF:EE:00:00:00", Powered=True, Roles=["central"])
        bus.add_message_handler(self._answer)

    def add(self, peripheral):
        peripheral.bluez = self
        self._peripherals[peripheral.path] = peripheral
        return peripheral

    def power(self, on):
        self.change(ADAPTER_PATH, ADAPTER, Powered=on)
        if not on:
            self._scanners.clear()
            for peripheral in self._peripherals.values():
                peripheral.drop()

    def change(self, path, interface, **properties):
        self._objects[path][interface].update(properties)
        self._signal(path, PROPERTIES, "PropertiesChanged", "sa{sv}as", interface, _variants(properties), [])

    def remove_below(self, parent):
        for path in sorted((path for path in self._objects if path.startswith(f"{parent}/")), reverse=True):
            self._signal("/", OBJECTS, "InterfacesRemoved", "oas", path, list(self._objects.pop(path)))

    async def advertise(self):
        for beat in itertools.count():
            await asyncio.sleep(ADVERTISING_S)
            for device in self._peripherals.values():
                if self._scanners and device.advertising and not device.connected:
                    self._announce(device, rssi=-50 - beat % 2)

    def _announce(self, device, rssi):
        heard = {"Name": device.name, "Alias": device.name, "UUIDs": list(device.advertised), "RSSI": rssi}
        if device.path in self._objects:
            self.change(device.path, DEVICE, **heard)
        else:
            state = {"Connected": False, "ServicesResolved": False, "Paired": False}
            self._publish(device.path, DEVICE, Address=device.address, Adapter=ADAPTER_PATH, **heard, **state)

    def _publish(self, path, interface, **properties):
        self._objects[path] = {interface: properties}
        self._signal("/", OBJECTS, "InterfacesAdded", "oa{sa{sv}}", path, {interface: _variants(properties)})

    def _signal(self, path, interface, member, signature, *body):
        if not self.frozen and self._bus.connected:
            self._bus.send(Message.new_signal(path, interface, member, signature, list(body)))

    def _answer(self, call):
        if call.message_type is not MessageType.METHOD_CALL:
            return None
        if self.frozen:
            return True
        if call.member == "GetManagedObjects":
            objects = {
                path: {interface: _variants(properties) for interface, properties in interfaces.items()}
                for path, interfaces in self._objects.items()
            }
            return Message.new_method_return(call, "a{oa{sa{sv}}}", [objects])
        try:
            if call.path not in self._objects:
                raise Refusal("org.freedesktop.DBus.Error.UnknownObject", call.path)
            self._carry_out(call, self._peripherals.get("/".join(call.path.split("/")[:5])))
        except Refusal as refusal:
            return Message.new_error(call, *refusal.args)
        return Message.new_method_return(call)

    def _carry_out(self, call, device):
        properties = self._objects[call.path].get(call.interface, {})
        match call.member:
            case "SetDiscoveryFilter":
                pass
            case "StartDiscovery":
                self._scanners.add(call.sender)
            case "StopDiscovery":
                self._scanners.discard(call.sender)
            case "Connect":
                self._connect(device)
            case "Disconnect":
                device.drop()
            case "StartNotify":
                device.subscribed[properties["UUID"]] = call.path
            case "StopNotify":
                device.subscribed.pop(properties["UUID"], None)
            case "WriteValue":
                data, options = call.body
                flag = "write" if options["type"].value == "request" else "write-without-response"
                if flag not in properties["Flags"]:
                    raise Refusal("org.bluez.Error.NotSupported", "Operation is not supported")
                if len(data) > properties["MTU"] - 3:
                    raise Refusal("org.bluez.Error.InvalidArguments", "Invalid Length")
                device.on_write(properties["UUID"], bytes(data))
            case _:
                raise Refusal("org.freedesktop.DBus.Error.UnknownMethod", call.member)

    def _connect(self, device):
        if device.connected:
            return
        if not device.advertising:
            raise Refusal("org.bluez.Error.Failed", "Software caused connection abort")
        if device.refusal:
            raise Refusal("org.bluez.Error.Failed", device.refusal)
        device.connected = True
        self.change(device.path, DEVICE, Connected=True)
        handles = itertools.count(1)
        for service, characteristics in device.services.items():
            parent = f"{device.path}/service{next(handles):04x}"
            self._publish(parent, SERVICE, UUID=service, Device=device.path, Primary=True)
            for uuid, flags in characteristics.items():
                path = f"{parent}/char{next(handles):04x}"
                self._publish(path, CHARACTERISTIC, UUID=uuid, Service=parent, Flags=[*flags], MTU=device.mtu)
        self.change(device.path, DEVICE, UUIDs=list(device.services), ServicesResolved=True)
        device.on_connect()


@asynccontextmanager
async def private_bluez(monkeypatch):
    async with private_bus(monkeypatch, "DBUS_SYSTEM_BUS_ADDRESS") as bus:
        bluez = Bluez(bus)
        await bus.request_name("org.bluez")
        advertising = asyncio.create_task(bluez.advertise())
        try:
            yield bluez
        finally:
            advertising.cancel()
