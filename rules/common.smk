from tagscan.flow.plan import Plan
from tagscan.flow.rules import Flow
from tagscan.report.captions import CAPTIONS
from tagscan.study.library import STUDY_NAME

flow = Flow(workflow, checkpoints)


wildcard_constraints:
    study=STUDY_NAME,
    point="[^/]+",
    tagger="[^/.]+",
