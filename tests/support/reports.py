"""Made-up reports for the code that only renders them."""

from diagnostics.knowledge import builds
from diagnostics.knowledge.hardware import completed
from diagnostics.report.facts import Device, Environment, Facts, Framework, Gpu, NvidiaDriver, Package, System
from diagnostics.report.model import Measurement, Report
from diagnostics.report.verdict import verdict_of
from diagnostics.rules.engine import diagnose

MAC, WINDOWS = {"os": "macos", "architecture": "arm64", "os_version": "15.1"}, {"os": "windows"}
RTX_3060 = "NVIDIA GeForce RTX 3060"


def cpu(**fields):
    return Device(**{"id": "cpu", "kind": "cpu", "ran_on": "cpu"} | fields)


def gpu(**fields):
    return Device(**{"id": "cuda:0", "kind": "cuda", "name": RTX_3060, "ran_on": "cuda:0"} | fields)


def working(backend, *devices, **fields):
    return Framework(
        backend=backend, state="working", devices=list(devices), sees_gpu=any(item.is_gpu for item in devices), **fields
    )


def trained(backend, device, rate, **fields):
    usual = {"verified": True, "device_name": "CPU" if device == "cpu" else "RTX 3060", "environment": 0}
    return Measurement(
        suite="train", backend=backend, device=device, samples_per_second=rate, losses=[2.3, 0.5], **usual | fields
    )


def judged(frameworks, measurements=(), gpu_name=RTX_3060, complete=True):
    facts = Facts(
        system=System(os="linux", cores=8),
        gpus=[Gpu(vendor="nvidia", name=gpu_name)] if gpu_name else [],
        nvidia=NvidiaDriver(state="working" if gpu_name else "no-library"),
        environments=[Environment(executable="/opt/ml/bin/python", frameworks=frameworks)],
    )
    report = Report(kind="bench", complete=complete, facts=facts, measurements=list(measurements))
    report.findings = diagnose(facts)
    report.verdict = verdict_of(report)
    return report


def machine(*gpus, driver=None, torch=None, tensorflow=None, packages=(), system=(), python="3.12.4", **fields):
    cards = []
    for name in gpus:
        vendor = next(
            (v for word, v in (("Radeon", "amd"), ("Intel", "intel"), ("Apple", "apple")) if word in name), "nvidia"
        )
        index = sum(card.vendor == vendor for card in cards)
        cards.append(completed(Gpu(vendor=vendor, name=name, index=index, uuid=f"GPU-{index}abc")))
    versions = {name: version for name, version in (("torch", torch), ("tensorflow", tensorflow)) if version}
    environment = Environment(
        executable="/opt/ml/bin/python",
        python_version=python,
        packages={name: Package(version=version) for name, version in (versions | dict(packages)).items()},
        packages_complete=True,
        frameworks=[
            Framework(backend=n, state="installed", version=v, build=builds.build_in(v)) for n, v in versions.items()
        ],
    )
    return Facts(
        system=System(**{"os": "linux", "architecture": "x86_64"} | dict(system)),
        gpus=cards,
        nvidia=NvidiaDriver(state="working" if driver else "no-library", version=driver),
        environments=[environment],
        **fields,
    )
