"""Each kind of figure's section in the report, and its caption. A figure is KIND or KIND-NAME."""

SECTIONS = (
    *("Performance", "Comparisons", "Scans", "Systematics", "Kinematics", "Mistags", "Detector"),
    *("Inputs", "Outputs and overtraining"),
)
FOLDED = SECTIONS[-2:]
CAPTIONS = {
    "rejection": (
        "Performance",
        "Rejection against signal efficiency, with 68% bands from the test sample. A curve ends "
        "where only a handful of candidates pass. Below: the paired ratios between the curves.",
    ),
    "purity": (
        "Performance",
        "Purity against efficiency, with 68% bands from the test sample. A lower panel has the "
        "paired ratios between the curves.",
    ),
    "calibration": (
        "Performance",
        "The dilution measured in the test sample against the mean r = |qr| of each bin, after "
        "calibration on the validation sample. Below: the share in each bin.",
    ),
    "pair": (
        "Performance",
        "One class's efficiency against the mistag rate of others, with 68% bands. The score is "
        "its probability over the sum of theirs.",
    ),
    "confusion": (
        "Performance",
        "The class that a tagger finds likeliest, for each true class.",
    ),
    "comparisons": (
        "Comparisons",
        "Kinds of tagger and ways of training, each as a ratio on the same test sample. An "
        "interval that covers the line is no evidence of a difference.",
    ),
    "trainings": (
        "Comparisons",
        "One tagger in all its trainings. Below: the paired ratio to the first.",
    ),
    "variables": ("Comparisons", "Each variable alone, beside the taggers that combine them."),
    "cascade_cut": (
        "Comparisons",
        "The cascade on the validation sample against its cut, beside the single and "
        "pooled trainings. Lines are the mean over the training and its replicas, and bands their "
        "standard deviation.",
    ),
    "shifts": (
        "Scans",
        "How far each scan's ends, and any peak, move one tagger; the largest shift first. A "
        "retrained tagger has learnt from the changed events; a frozen one is nominal's.",
    ),
    "priorities": (
        "Scans",
        "What matters most for each signal: the changes, ranked by how far they move it.",
    ),
    "pair_shifts": (
        "Scans",
        "How far each scan moves one pair of classes, the largest change first.",
    ),
    "scan": (
        "Scans",
        "Each tagger over the scan. Filled markers are retrained at each point, and open ones "
        "frozen at nominal. Below: the paired ratio to nominal.",
    ),
    "varied": (
        "Scans",
        "One tagger's curve at each value of the scan. Below: the paired ratio to nominal's.",
    ),
    "grid": ("Scans", "The main metric over two scans, with one colour scale for all panels."),
    "gain": (
        "Scans",
        "What the first scan does to the metric, at each value of the second. The double ratio is "
        "that factor over the one at the second scan's nominal value: 1 means that it survives.",
    ),
    "systematics": (
        "Systematics",
        "The sources of uncertainty, the largest first, each at its values down and up. A source "
        "is unresolved if the test sample cannot tell either shift from zero.",
    ),
    "flat_efficiency": (
        "Kinematics",
        "Mistag rates against pT, with the signal efficiency held flat by a threshold in each bin. "
        "The outer bins include all beyond them; arrows are limits.",
    ),
    "kinematics": (
        "Kinematics",
        "Rejection and signal efficiency against pT or |η|, at the fixed threshold of the "
        "headline working point. The outer bins include all beyond them; arrows are limits.",
    ),
    "mistags": (
        "Mistags",
        "The mistag rate at the headline threshold, by cause. A jet counts as real heavy flavour "
        "if any of its tracks is from a b or c hadron; else its most significant track decides.",
    ),
    "fakes": ("Mistags", "The share of fakes that pass the headline threshold, by cause."),
    "detector_layers": (
        "Detector",
        "The tracker's layers in r and z, and the material that a straight line from the centre "
        "crosses.",
    ),
    "detector_widths": (
        "Detector",
        "A prompt pion's Gaussian widths, from the layers alone.",
    ),
    "decay_length": ("Inputs", "The signed decay length, for the hemispheres that have a vertex."),
    "track_significances": (
        "Inputs",
        "Signed impact parameter significances of the tracks in test jets.",
    ),
    "jet_weights": ("Inputs", "Jet weights: sums over tracks of the log-likelihood ratio."),
    "secondary_vertex": (
        "Inputs",
        "The secondary vertex's decay-length significance, mass and share of the tracks' momentum, "
        "for the jets that have one. The legend gives their share.",
    ),
    "maximal_significances": ("Inputs", "The largest signed significances in each jet."),
    "further_features": ("Inputs", "The other features that taggers use."),
    "features": ("Inputs", "The features that taggers use, in the test sample."),
    "ranking": (
        "Inputs",
        "Each feature's share of the absolute first-layer weights of a network with as many hidden "
        "nodes as features. The dark ones are kept; points are the training replicas.",
    ),
    "output": (
        "Outputs and overtraining",
        "Scores of the test sample in each fit. The line is the cascade's cut, which selects what "
        "the second step is trained on.",
    ),
    "overtraining": (
        "Outputs and overtraining",
        "The share above each score, in the training sample (dashed) and the test sample (solid). "
        "For the background, a training curve to the left of the test curve is overtraining.",
    ),
    "learning": (
        "Outputs and overtraining",
        "The cross-entropy of the tag: its mean over each round of training, and on the validation "
        "sample after it.",
    ),
}
