"""The codecs' names, and each peer's as papers write it. Tables that programs read keep the short one."""

from pcgc.experiments.peers import draco, gpcc, gpcc_configured, gpcc_predictive, laz

OWN = "pcgc"
PEER_LABELS = {
    gpcc.OCTREE: "G-PCC octree",
    gpcc.TRISOUP: "G-PCC trisoup",
    gpcc.RAHT: "G-PCC RAHT",
    gpcc.TRISOUP_RAHT: "G-PCC trisoup + RAHT",
    gpcc.PREDLIFT: "G-PCC PredLift",
    gpcc_predictive.NAME: "G-PCC predictive",
    gpcc_configured.NAME: "G-PCC (custom)",
    draco.NAME: "Draco",
    laz.NAME: "LAZ",
}


def label_of(codec: str) -> str:
    return PEER_LABELS.get(codec, codec)
