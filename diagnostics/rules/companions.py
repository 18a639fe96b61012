"""Packages that are compiled against a framework, and so must match it."""

import re
from collections.abc import Iterator

from diagnostics.backends import title_of
from diagnostics.knowledge import builds, packages, releases
from diagnostics.knowledge.table import numbers
from diagnostics.report.facts import Facts, Sign
from diagnostics.report.wording import listed
from diagnostics.rules import context, installs
from diagnostics.rules.context import NO_GPU
from diagnostics.rules.native_libraries import TORCH_FILE, clashing_symbols, missing_cuda_libraries
from diagnostics.rules.registry import Diagnosis, Layer, rule
from diagnostics.rules.unmet import (
    COMPANION,
    CORE_MODULES,
    EXTENSION,
    VERSION_FAULTS,
    has_loaded,
    mismatch,
    unmet_about,
)

# C++ names in the frameworks' namespaces, as the linker spells them.
FRAMEWORK_SYMBOL = r"_Z\w{0,4}(3c10|2at|5torch|6caffe2|10tensorflow|3tsl|4absl)|THP"
FROM_SOURCE = ("--force-reinstall", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--no-binary")


def failures_to_link(facts: Facts) -> list[Sign]:
    """Compiled code outside a framework that cannot link to it."""
    symbols = context.matching(facts.signs("undefined-symbol"), FRAMEWORK_SYMBOL)
    signs = [sign for sign in symbols if not re.search(TORCH_FILE, sign.line.partition("ymbol")[0])]
    for sign in facts.signs("library-not-found", "dll-failed", "wrong-procedure"):
        is_torch_part = re.search(r"lib(torch|c10)_(cuda|hip)", sign.line) or sign in missing_cuda_libraries(facts)
        is_outside = any(re.match(f"{COMPANION}|{EXTENSION}", name) for name in sign.packages[-2:])
        if sign.kind == "wrong-procedure" and re.search(r"importing _(C|ext)\b", sign.line):  # torch's convention.
            is_outside |= bool(sign.packages) and sign.packages[-1] not in CORE_MODULES
        if is_outside and (is_torch_part or sign.kind != "library-not-found"):
            signs.append(sign)
    return [sign for sign in signs if sign not in clashing_symbols(facts)]


def is_about_companion(sign: Sign) -> bool:
    return bool(re.search(COMPANION, " ".join([sign.line, *sign.packages[-2:]])))


def other_builds(facts: Facts) -> Iterator[str]:
    """Companions whose version is right, but which were built for another accelerator or plug-in."""
    environment, torch = facts.environment, facts.environment.framework("torch")
    for name in installs.COMPANIONS:
        if torch and torch.build.runtime and (package := environment.packages.get(name)):
            own = builds.build_in(f"{package.version}_{package.build or ''}")
            differs = (own.accelerator, numbers(own.runtime, 1)) != (
                torch.build.accelerator,
                numbers(torch.build.runtime, 1),
            )
            # A CPU torchvision loads, and fails only on a GPU tensor. A CPU torchaudio works.
            is_harmful = name == "torchvision" if own.accelerator == "cpu" else not has_loaded(facts, name)
            if own.accelerator and differs and is_harmful:
                yield f"{name} {package.version} is another build than {context.named(torch)}."
    jaxlib = packages.version_of(environment, "jaxlib")
    for name, package in environment.packages.items():
        if (
            jaxlib
            and re.fullmatch(r"jax-cuda\d+-(plugin|pjrt)", name)
            and numbers(package.version, 3) != numbers(jaxlib, 3)
        ):
            yield f"{name} is {package.version}, but jaxlib is {jaxlib}."


def _jax_fix(facts: Facts) -> str:
    jax = facts.environment.framework("jax")
    extra = f"[cuda{jax.build.runtime}]" if jax and jax.build.runtime in ("12", "13") else ""
    pin = f"=={jax.version}" if jax and jax.version else ""
    return "Let JAX choose its own parts:" + installs.install(facts, f"jax{extra}{pin}", options=("--upgrade",))


def _torch_fix(facts: Facts, names: list[str]) -> str:
    torch = facts.environment.framework("torch")
    versions = {name: releases.companion_for(name, (torch and torch.version) or "") for name in names}
    pins = [f"{name}=={version}" for name, version in versions.items() if version]
    if not pins:
        return "Install them together, with the one command that https://pytorch.org/get-started/locally/ gives."
    options = ("--force-reinstall", "--no-deps", *installs.torch_index(facts))
    return "Install the build that matches this torch, and leave torch as it is:" + installs.install(
        facts, *pins, options=options
    )


@rule(
    "companion-version-mismatch",
    Layer.PACKAGES,
    explains=f"{VERSION_FAULTS} {NO_GPU} cuda-library-missing install-damaged",
)
def companion_version_mismatch(facts: Facts) -> Iterator[Diagnosis]:
    """torchvision and torchaudio are compiled for one release and one build of torch, and jaxlib and its plug-ins
    for one JAX. They must be installed together, from one index."""
    unmet, clashes = unmet_about(facts, "companion"), list(other_builds(facts))
    signs = facts.signs("companion-mismatch") + list(filter(is_about_companion, failures_to_link(facts)))
    if not (signs or unmet or clashes):
        return
    mentions = " ".join(
        [*clashes, *(item.package for item in unmet), *(f"{s.backend} {s.line} {s.packages}" for s in signs)]
    )
    if "jax" in mentions:
        found = mismatch(facts, "jaxlib or its plug-in does not suit this JAX", signs, unmet, _jax_fix(facts))
    else:
        names = [name for name in installs.COMPANIONS if name in mentions] or ["torchvision"]
        title = f"{listed(names)} {'do' if names[1:] else 'does'} not suit this PyTorch"
        found = mismatch(facts, title, signs, unmet, _torch_fix(facts, names))
    is_only_noted = not unmet and not clashes and len(context.matching(signs, "image Python extension")) == len(signs)
    yield found._replace(
        evidence=[*found.evidence, *clashes],
        backend="jax" if "jax" in mentions else "torch",
        severity="warning" if is_only_noted else "error" if clashes else found.severity,
    )


@rule("extension-abi-mismatch", Layer.PACKAGES, explains=f"{VERSION_FAULTS} cuda-library-missing")
def extension_abi_mismatch(facts: Facts) -> Iterator[Diagnosis]:
    """A compiled extension links to the insides of one release of its framework, and stops loading when the
    framework changes."""
    unmet = unmet_about(facts, "extension")
    signs = facts.signs("extension-mismatch") + [s for s in failures_to_link(facts) if not is_about_companion(s)]
    if not (signs or unmet):
        return
    suspects = [item.package for item in unmet] + ["xformers"] * bool(context.matching(signs, "xFormers"))
    suspects += [module for sign in signs for module in reversed(sign.packages) if module not in CORE_MODULES]
    name = re.sub(r"^(flash-attn).*", r"\1", packages.canonical(suspects[0])) if suspects else None
    framework = context.subject(facts, signs)
    fix = f"Install the release of {name or 'it'} that its makers list for your framework's version and CUDA."
    if name and framework and (version := releases.companion_for(name, framework.version or "")):
        options = ("--no-deps", *installs.torch_index(facts))
        fix = "Install its release for this torch:" + installs.install(facts, f"{name}=={version}", options=options)
    elif name and framework and framework.backend == "torch":
        fix += " Or compile it against the torch that you have, which needs the CUDA toolkit:"
        fix += installs.install(facts, name, options=(*FROM_SOURCE, name))
    owner = title_of(framework.backend) if framework else "its framework"
    yield mismatch(facts, f"{name or 'An extension'} was built for another version of {owner}", signs, unmet, fix)
