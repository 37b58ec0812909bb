from snakemake.utils import min_version

min_version("9.27")


include: "rules/common.smk"
include: "rules/generate.smk"
include: "rules/reconstruct.smk"
include: "rules/train.smk"
include: "rules/score.smk"
include: "rules/evaluate.smk"
include: "rules/report.smk"
include: "rules/export.smk"


rule default_study:
    """The study that config/config.yaml or --config study=NAME names."""
    default_target: True
    input:
        flow.report_of("results/{study}/report.html"),


include: "rules/studies.smk"


flow.hook("onstart", flow.start)
flow.hook("onsuccess", flow.finish)
flow.hook("onerror", flow.fail)
