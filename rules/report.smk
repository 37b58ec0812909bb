summary = flow.stage("summarise_study")
table = flow.stage("write_table")
figures = flow.stage("draw_figures")
hepdata = flow.stage("export_hepdata")
corrections = flow.stage("export_corrections")
page = flow.stage("write_report")


rule summarise_study:
    """Gather the listed points' metrics, and compare them in pairs."""
    input:
        evaluations=summary.needs(
            "evaluations", "results/{study}/points/{point}/evaluation.npz"
        ),
        out_of_date=summary.out_of_date,
    output:
        metrics="results/{study}/metrics.csv",
        comparisons="results/{study}/comparisons.csv",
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
        evaluations=table.needs(
            "evaluations", "results/{study}/points/{point}/evaluation.npz"
        ),
        out_of_date=table.out_of_date,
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
        evaluations=figures.needs(
            "evaluations", "results/{study}/points/{point}/evaluation.npz"
        ),
        candidates=figures.needs(
            "candidates", "results/{study}/points/{point}/candidates/{part}.root"
        ),
        models=figures.needs(
            "models", "results/{study}/points/{point}/models/{model}.npz"
        ),
        scores=figures.needs(
            "scores", "results/{study}/points/{point}/scores/{tagger}.root"
        ),
        out_of_date=figures.out_of_date,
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
        evaluations=hepdata.needs(
            "evaluations", "results/{study}/points/{point}/evaluation.npz"
        ),
        out_of_date=hepdata.out_of_date,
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
        evaluations=corrections.needs(
            "evaluations", "results/{study}/points/{point}/evaluation.npz"
        ),
        out_of_date=corrections.out_of_date,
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
        evaluations=page.needs(
            "evaluations", "results/{study}/points/{point}/evaluation.npz"
        ),
        summary=page.needs("summary", "results/{study}/metrics.csv"),
        tables=page.needs("tables", "results/{study}/tables/{table}.md"),
        figures=page.needs("figures", "results/{study}/figures"),
        hepdata=page.needs("hepdata", "results/{study}/hepdata.zip"),
        corrections=page.needs("corrections", "results/{study}/corrections.json"),
        out_of_date=page.out_of_date,
    output:
        report="results/{study}/report.html",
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
