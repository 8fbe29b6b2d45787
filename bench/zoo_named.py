#!/usr/bin/env python3
"""Three models of zoo.py, exported with named sizes: `zoo_named.py FOLDER [NAME ...]`."""

import zoo

TEXT = {0: "batch", 1: "length"}
NAMED = {
    "resnet18": {0: "batch", 2: "height", 3: "width"},
    "minilm_query": TEXT,
    "minilm_batch": TEXT,
}

if __name__ == "__main__":
    zoo.main({name: zoo.MODELS[name] for name in NAMED}, NAMED)
