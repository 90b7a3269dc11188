"""mp2.py BASIS: the Hartree-Fock energy of benzene, and its MP2 correction."""

import math
import sys

from pyscf import gto, mp, scf

RADII_ANGSTROM = {"C": 1.39, "H": 2.48}

atoms = [
    (element, (radius * math.cos(angle), radius * math.sin(angle), 0))
    for angle in (corner * math.pi / 3 for corner in range(6))
    for element, radius in RADII_ANGSTROM.items()
]
field = scf.RHF(gto.M(atom=atoms, basis=sys.argv[1], cart=True, verbose=0)).run()
print("answer", field.e_tot, mp.MP2(field).run().e_corr)
