"""CPU model names from `/proc/cpuinfo`."""

import re

# Arm CPUs report only an implementer and a part number. These are the names that lscpu gives them.
_ARM_IMPLEMENTERS = {
    0x41: "ARM",
    0x42: "Broadcom",
    0x43: "Cavium",
    0x46: "Fujitsu",
    0x48: "HiSilicon",
    0x4E: "NVIDIA",
    0x51: "Qualcomm",
    0x61: "Apple",
    0x6D: "Microsoft",
    0xC0: "Ampere",
}
_ARM_PARTS = {
    (0x41, 0xD03): "Cortex-A53",
    (0x41, 0xD05): "Cortex-A55",
    (0x41, 0xD07): "Cortex-A57",
    (0x41, 0xD08): "Cortex-A72",
    (0x41, 0xD09): "Cortex-A73",
    (0x41, 0xD0B): "Cortex-A76",
    (0x41, 0xD0C): "Neoverse-N1",
    (0x41, 0xD40): "Neoverse-V1",
    (0x41, 0xD41): "Cortex-A78",
    (0x41, 0xD42): "Cortex-A78AE",
    (0x41, 0xD44): "Cortex-X1",
    (0x41, 0xD49): "Neoverse-N2",
    (0x41, 0xD4F): "Neoverse-V2",
    (0x41, 0xD80): "Cortex-A520",
    (0x41, 0xD81): "Cortex-A720",
    (0x41, 0xD82): "Cortex-X4",
    (0x41, 0xD84): "Neoverse-V3",
    (0x41, 0xD85): "Cortex-X925",
    (0x41, 0xD87): "Cortex-A725",
    (0x41, 0xD8E): "Neoverse-N3",
    (0x43, 0x0AF): "ThunderX2-99xx",
    (0x46, 0x001): "A64FX",
    (0x48, 0xD01): "Kunpeng-920",
    (0x4E, 0x004): "Carmel",
    (0x51, 0x001): "Oryon",
    (0x6D, 0xD49): "Azure-Cobalt-100",
    (0xC0, 0xAC3): "Ampere-1",
    (0xC0, 0xAC4): "Ampere-1a",
}


def parse_cpu_models(cpuinfo: str) -> dict[int, str]:
    """Return the model name of each CPU id in `cpuinfo`, the text of `/proc/cpuinfo`."""
    models = {}
    for section in cpuinfo.split("\n\n"):
        fields = dict(re.findall(r"^(.+?)[ \t]*: (.+)$", section, re.MULTILINE))
        if "processor" in fields:
            models[int(fields["processor"])] = _format_model(fields)
    return models


def _format_model(fields: dict[str, str]) -> str:
    """Return a name that tells models apart, or "" if the cpuinfo `fields` of a CPU give none."""
    match fields:
        case {"CPU implementer": implementer, "CPU part": part}:
            vendor = _ARM_IMPLEMENTERS.get(int(implementer, 16), f"Arm implementer {implementer}")
            name = _ARM_PARTS.get((int(implementer, 16), int(part, 16)), f"part {part}")
            return f"{vendor} {name}"
        case {"model name": name, "cpu family": family, "model": model}:
            # A hypervisor may give several generations one name.
            return f"{name} (family {family}, model {model})"
        # Other architectures, such as POWER and RISC-V.
        case {"model name": name} | {"cpu": name} | {"uarch": name}:
            return name
    return ""
