from pathlib import Path

from tagscan.flow.job import running
from tagscan.flow.previous import mark_finished
from tagscan.report.settings import ReportParams

with running(snakemake, ReportParams) as job:
    from tagscan.flow.provenance import write_provenance
    from tagscan.report.findings import Findings
    from tagscan.report.page import write_page
    from tagscan.report.text import study_text

    findings = Findings.load(job.params, job.input["evaluations"])
    provenance = write_provenance(job.params, job.input, job.output["provenance"])
    write_page(findings, job.input["figures"][0], provenance, job.output["report"])
    job.output["summary"].write_text(study_text(findings), encoding="utf-8")
mark_finished(Path(snakemake.output.report).parent)
