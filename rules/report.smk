summary = flow.step("summarise_study")
table = flow.step("write_table")
figures = flow.step("draw_figures")
hepdata = flow.step("export_hepdata")
corrections = flow.step("export_corrections")
page = flow.step("write_report")


rule summarise_study:
    """Gather the listed points' metrics, and compare them in pairs."""
    input:
        evaluations=summary.reads(
            "results/{study}/points/{point}/evaluation.npz", Plan.points
        ),
        out_of_date=summary.trigger,
    output:
        metrics="results/{study}/metrics.csv",
        comparisons="results/{study}/comparisons.csv",
        systematics="results/{study}/systematics.csv",
    log:
        "results/{study}/logs/summary.log",
    localrule: True
    conda:
        flow.environment
    threads: 1
    resources:
        mem_mb=summary.mem_mb,
        runtime=summary.runtime,
    params:
        task=summary.task,
    script:
        "../scripts/summarise_study.py"


rule write_table:
    """Write one table in its three forms."""
    input:
        evaluations=table.reads(
            "results/{study}/points/{point}/evaluation.npz", Plan.points
        ),
        out_of_date=table.trigger,
    output:
        md=report(
            "results/{study}/tables/{table}.md",
            caption="captions/table.rst",
            category="Tables",
            labels={"study": "{study}", "table": "{table}"},
        ),
        tex="results/{study}/tables/{table}.tex",
        csv="results/{study}/tables/{table}.csv",
    log:
        "results/{study}/logs/table_{table}.log",
    wildcard_constraints:
        table="[^/.]+",
    localrule: True
    conda:
        flow.environment
    threads: 1
    resources:
        mem_mb=table.mem_mb,
        runtime=table.runtime,
    params:
        task=table.task,
    script:
        "../scripts/write_table.py"


rule draw_figures:
    """Draw every figure, as PNG and PDF."""
    input:
        evaluations=figures.reads(
            "results/{study}/points/{point}/evaluation.npz", Plan.points
        ),
        candidates=figures.reads(
            "results/{study}/points/nominal/candidates/{part}.root", Plan.test_parts
        ),
        models=figures.reads(
            "results/{study}/points/nominal/models/{model}.npz", Plan.nominal_models
        ),
        scores=figures.reads(
            "results/{study}/points/nominal/scores/{tagger}.root", Plan.taggers
        ),
        out_of_date=figures.trigger,
    output:
        figures=report(
            directory("results/{study}/figures"),
            patterns=["{figure}.png"],
            caption="captions/figure.rst",
            category="Figures",
            labels={"study": "{study}", "figure": "{figure}"},
        ),
    log:
        "results/{study}/logs/figures.log",
    localrule: True
    conda:
        flow.environment
    threads: 4
    resources:
        mem_mb=figures.mem_mb,
        runtime=figures.runtime,
    params:
        task=figures.task,
        captions=CAPTIONS,
    script:
        "../scripts/draw_figures.py"


rule export_hepdata:
    """Write the tables as a HEPData submission."""
    input:
        evaluations=hepdata.reads(
            "results/{study}/points/{point}/evaluation.npz", Plan.points
        ),
        out_of_date=hepdata.trigger,
    output:
        submission="results/{study}/hepdata.zip",
    log:
        "results/{study}/logs/hepdata.log",
    localrule: True
    conda:
        flow.environment
    threads: 1
    resources:
        mem_mb=hepdata.mem_mb,
        runtime=hepdata.runtime,
    params:
        task=hepdata.task,
    script:
        "../scripts/export_hepdata.py"


rule export_corrections:
    """Write thresholds and efficiency maps for correctionlib."""
    input:
        evaluations=corrections.reads(
            "results/{study}/points/{point}/evaluation.npz", Plan.varied_points
        ),
        out_of_date=corrections.trigger,
    output:
        corrections="results/{study}/corrections.json",
    log:
        "results/{study}/logs/corrections.log",
    localrule: True
    conda:
        flow.environment
    threads: 1
    resources:
        mem_mb=corrections.mem_mb,
        runtime=corrections.runtime,
    params:
        task=corrections.task,
    script:
        "../scripts/export_corrections.py"


rule write_report:
    """Write the report and the provenance, which finishes the study."""
    input:
        evaluations=page.reads(
            "results/{study}/points/{point}/evaluation.npz", Plan.points
        ),
        summary=page.reads("results/{study}/metrics.csv"),
        tables=page.reads("results/{study}/tables/{table}.md", Plan.tables),
        figures=page.reads("results/{study}/figures"),
        hepdata=page.reads("results/{study}/hepdata.zip"),
        corrections=page.reads("results/{study}/corrections.json"),
        out_of_date=page.trigger,
    output:
        report="results/{study}/report.html",
        summary="results/{study}/summary.md",
        provenance="results/{study}/provenance.json",
    log:
        "results/{study}/logs/report.log",
    localrule: True
    conda:
        flow.environment
    threads: 1
    resources:
        mem_mb=page.mem_mb,
        runtime=page.runtime,
    params:
        task=page.task,
    script:
        "../scripts/write_report.py"
