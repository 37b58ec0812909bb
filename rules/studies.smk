for study in flow.studies():

    rule:
        name:
            study
        input:
            flow.report_of("results/{study}/report.html", study),


rule unknown_study:
    """A bare word that names no study gets the names that do."""
    input:
        flow.report_of("results/{study}/report.html"),
    output:
        "{study}",
