"""Numbers that describe molecules, from their SMILES."""

import pandas as pd

from labtrio.schema.errors import LabtrioError, missing_extra

# Size, polarity, shape and charge: few enough for a small campaign to learn from.
DESCRIPTORS = (
    "MolWt",
    "MolLogP",
    "MolMR",
    "TPSA",
    "FractionCSP3",
    "NumHAcceptors",
    "NumHDonors",
    "NumRotatableBonds",
    "NumAromaticRings",
    "NumAliphaticRings",
    "NumHeteroatoms",
    "HallKierAlpha",
    "Kappa2",
    "BalabanJ",
    "MaxPartialCharge",
    "MinPartialCharge",
    "MaxEStateIndex",
    "MinEStateIndex",
)


def smiles_descriptors(smiles: "pd.Series[str]") -> pd.DataFrame:
    """A row for each molecule. A descriptor that RDKit cannot give, such as a metal's charge, is a gap."""
    with missing_extra("chemistry"):
        from rdkit import Chem, rdBase
        from rdkit.Chem import Descriptors

    rows = []
    for text in smiles:
        with rdBase.BlockLogs():
            molecule = Chem.MolFromSmiles(str(text).strip())
        if molecule is None or not molecule.GetNumAtoms():
            raise LabtrioError(f"{text!r} is not the SMILES of a molecule")
        rows.append([getattr(Descriptors, name)(molecule) for name in DESCRIPTORS])
    return pd.DataFrame(rows, index=smiles.index, columns=list(DESCRIPTORS), dtype=float)
