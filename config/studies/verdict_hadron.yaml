# `verdict` with hadron labels, under which no light jet holds a hard b or c hadron.
extends: verdict
title: Cascade training against the same data used plainly, with hadron labels
label: hadron
