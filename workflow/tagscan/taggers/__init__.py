"""The taggers. Each imports its library only when it runs, since the Snakefile loads them."""

from typing import Annotated

from pydantic import BeforeValidator, SerializeAsAny

from tagscan.registry import Registry
from tagscan.taggers.base import Tagger

TAGGERS = Registry(
    Tagger,  # type: ignore[type-abstract]
    "kind",
    {
        "bdt": "tagscan.taggers.bdt.Bdt",
        "ann": "tagscan.taggers.ann.Ann",
        "adaboost": "tagscan.taggers.adaboost.AdaBoost",
        "fisher": "tagscan.taggers.fisher.Fisher",
        "svm": "tagscan.taggers.svm.Svm",
        "transformer": "tagscan.taggers.transformer.Transformer",
        "variable": "tagscan.taggers.variable.Variable",
        "estimator": "tagscan.taggers.estimator.Estimator",
        "module": "tagscan.taggers.module.Module",
        "onnx": "tagscan.taggers.onnx.Onnx",
    },
)
AnyTagger = Annotated[SerializeAsAny[Tagger], BeforeValidator(TAGGERS.validate)]
