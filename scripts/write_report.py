from pathlib import Path

from tagscan.flow.job import running
from tagscan.flow.leftovers import left_over, remove
from tagscan.flow.plan import Plan
from tagscan.flow.previous import mark_finished
from tagscan.report.settings import ReportOrder

with running(snakemake, ReportOrder) as job:
    from tagscan.flow.provenance import write_provenance
    from tagscan.report.findings import Findings
    from tagscan.report.page import write_page

    findings = Findings.load(job.order, job.input["evaluations"])
    provenance = write_provenance(job.order, job.input, job.output["provenance"])
    write_page(findings, job.input["figures"][0], provenance, job.output["report"])
folder = Path(snakemake.output.report).parent
remove(left_over(folder, Plan(job.order.name, job.order.study)))
mark_finished(folder)
