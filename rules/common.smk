from tagscan.flow.wiring import Flow
from tagscan.report.captions import CAPTIONS
from tagscan.study.library import STUDY_NAME

flow = Flow(workflow)


wildcard_constraints:
    study=STUDY_NAME,
    sample="[0-9a-f]{16}",
    point="[^/]+",
    tagger="[^/.]+",
    role="A|C|validation|test",
