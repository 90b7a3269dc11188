"""CalculiX, Quantum ESPRESSO and NWChem from Debian's packages: their inputs, and their results."""

import gzip
import itertools
import math
import re
from pathlib import Path

from .model import MIB, BenchError, Case

CALCULIX_EXAMPLES = Path("/usr/share/doc/calculix-ccx-test/examples/test")
SILICON_CELL_BOHR = 10.2
FACE_CENTRES = ((0, 0, 0), (0, 0.5, 0.5), (0.5, 0, 0.5), (0.5, 0.5, 0))
# One process, with no daemon and no network.
LONE_MPI_PROCESS = {"OMPI_MCA_ess_singleton_isolated": "1", "OMPI_MCA_btl": "self"}


def calculix(example: str) -> Case:
    """One of the package's examples, with no variants or measures yet."""

    def unpack(folder: Path) -> None:
        packed = CALCULIX_EXAMPLES / f"{example}.inp.gz"
        if not packed.exists():
            raise BenchError(f"{packed} is missing. Fix: install calculix-ccx-test with its docs.")
        (folder / f"{example}.inp").write_bytes(gzip.decompress(packed.read_bytes()))

    def results(_output: str, folder: Path) -> list[float]:
        table = (folder / f"{example}.dat").read_text()
        return [float(text) for text in re.findall(r"-?\d\.\d+E[-+]\d+", table)]

    title = f"CalculiX, example {example}"
    return Case("calculix", title, ["ccx", example], {}, (), 128 * MIB, {}, unpack, results, 1e-6)


def silicon_input(cells: int) -> str:
    """A row of cubic cells of 8 atoms, at one k-point off the origin, so that it is complex."""
    atoms = [
        f"Si {x + shift} {y + shift} {z + shift + cell}"
        for cell, (x, y, z), shift in itertools.product(range(cells), FACE_CENTRES, (0, 0.25))
    ]
    return "\n".join(
        [
            "&control pseudo_dir='/usr/share/espresso/pseudo', disk_io='none' /",
            f"&system ibrav=6, celldm(1)={SILICON_CELL_BOHR}, celldm(3)={cells},",
            f"  nat={len(atoms)}, ntyp=1, ecutwfc=20 /",
            "&electrons conv_thr=1e-7 /",
            "ATOMIC_SPECIES\nSi 28.086 Si.pz-vbc.UPF",
            "ATOMIC_POSITIONS alat",
            *atoms,
            "K_POINTS automatic\n1 1 1 1 1 1\n",
        ]
    )


def espresso(cells: int) -> Case:
    """The ground state of silicon, with no variants or measures yet."""

    def write_input(folder: Path) -> None:
        (folder / "silicon.in").write_text(silicon_input(cells))

    def energy(output: str, _folder: Path) -> list[float]:
        return [float(text) for text in re.findall(r"!\s+total energy\s+=\s+(\S+)", output)]

    title = f"Quantum ESPRESSO, {8 * cells} silicon atoms"
    command = ["pw.x", "-in", "silicon.in"]
    data_bytes = 8 * MIB * cells**2
    return Case(
        "espresso", title, command, {}, (), data_bytes, LONE_MPI_PROCESS, write_input, energy
    )


def water_input(molecules: int) -> str:
    """A puckered ring of water molecules, with the integrals kept in memory."""
    atoms = []
    for place in range(molecules):
        angle = 2 * math.pi * place / molecules
        x, y, z = 2.4 * math.cos(angle), 2.4 * math.sin(angle), 0.3 * (place % 2)
        atoms += [f"O {x:.4f} {y:.4f} {z:.4f}"]
        atoms += [f"H {x + 0.3:.4f} {y + 0.5:.4f} {z + side:.4f}" for side in (0.76, -0.76)]
    return "\n".join(
        [
            "start water\nmemory total 2000 mb",
            "geometry noautosym noautoz",
            *atoms,
            "end",
            "basis spherical\n* library cc-pvdz\nend",
            "scf\nsemidirect memsize 100000000 filesize 0\nend",
            "mp2\nfreeze atomic\nend",
            "task mp2 energy\n",
        ]
    )


def nwchem(molecules: int) -> Case:
    """Hartree-Fock and then MP2, with no variants or measures yet."""

    def write_input(folder: Path) -> None:
        (folder / "water.nw").write_text(water_input(molecules))

    def energy(output: str, _folder: Path) -> list[float]:
        return [float(text) for text in re.findall(r"Total MP2 energy\s+(\S+)", output)[:1]]

    title = f"NWChem, MP2 of {molecules} water molecules"
    command = ["nwchem.openmpi", "water.nw"]
    return Case("nwchem", title, command, {}, (), 2 * MIB * molecules**4, {}, write_input, energy)
