"""Each kind of figure's section in the report, and its caption. A figure is KIND or KIND-NAME."""

CAPTIONS = {
    "rejection": (
        "Rejection",
        "Rejection against b efficiency, with 68% bands from the test sample. Below: the paired "
        "ratio to the first curve. Markers are published values, where the study names any.",
    ),
    "trainings": (
        "Rejection",
        "One tagger in all its trainings. Below: the paired ratio to the first.",
    ),
    "variables": ("Rejection", "Each variable alone, beside the taggers that combine them."),
    "cascade_cut": (
        "Rejection",
        "Rejection of the cascade on the validation sample against its cut, beside the single and "
        "pooled trainings. Lines are the mean over the training and its replicas, and bands their "
        "standard deviation; the star is the cut that was chosen.",
    ),
    "scan": (
        "Scans",
        "Rejection at the headline working point; solid lines are retrained at each point, dashed "
        "ones frozen at nominal. Below: the paired ratio to nominal.",
    ),
    "grid": ("Scans", "Light-jet rejection at the headline working point, over two scans."),
    "kinematics": (
        "Jet kinematics",
        "Rejection and b efficiency against jet pT and |eta|, at the fixed threshold of the "
        "headline working point. The outer bins include all jets beyond them; arrows are limits.",
    ),
    "mistags": (
        "Why light jets are mistagged",
        "The mistag rate at the headline threshold, by cause. A jet counts as real heavy flavour "
        "if any of its tracks is from a b or c hadron; else its most significant track decides.",
    ),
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
    "output": (
        "Outputs and overtraining",
        "Scores of the test jets after the cascade's first and second steps. The line is the cut "
        "that selects the second step's training jets.",
    ),
    "overtraining": (
        "Outputs and overtraining",
        "The share of jets above each score, in the training sample (dashed) and the test sample "
        "(solid). A training curve to the left of the test curve for light jets is overtraining.",
    ),
}
