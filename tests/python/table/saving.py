"""Runs a row from the ONNX file that it is saved to, in Plait and in ONNX Runtime."""

import dataclasses
import re

import numpy as np
import onnx
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as errors

import plait

from .harness import SIZES, Trial, size_letters

# What ONNX cannot say.
REFUSALS = "ONNX has no form for .*(decompositions|lgamma|digamma|nextafter|complex)"
# A function that ONNX lacks is saved as a formula, each step of which rounds.
LEAST_ULPS = 32


class NoKernelError(Exception):
    pass


def in_onnxruntime(path):
    summary = plait.summarize_model(path)
    types = {value.dtype.name for value in (*summary.inputs, *summary.outputs)}
    # It prints a float64 with the digits of a float32.
    if "bfloat16" in types or types >= {"float64", "string"}:
        raise NoKernelError
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        session = onnxruntime.InferenceSession(path, options)
    except errors.NotImplemented as error:
        raise NoKernelError from error

    def run(*tensors):
        arrays = [np.array(x, object if x.dtype == "string" else None) for x in tensors]
        names = [value.name for value in session.get_inputs()]
        results = session.run(None, dict(zip(names, arrays, strict=True)))
        return [plait.asarray(x.astype(str) if x.dtype == object else x) for x in results]

    return run


def allow_for_onnxruntime(trial):
    """Its Where drops the sign of a zero, and its DFT is no better than a float32."""
    trial.signed_zeros = False
    if trial.row.name.startswith("fft."):
        ulps = 256 if trial.dtype in ("float32", "complex64") else 2**32
        trial.row = dataclasses.replace(trial.row, ulps=ulps)


def failures_once_saved(row, path):
    """A line for each run of the row that goes wrong."""
    row = dataclasses.replace(row, ulps=row.ulps and max(row.ulps, LEAST_ULPS))
    sizes = {letter: SIZES[letter] for letter in size_letters(row)}
    for dtype in row.types:
        trial = Trial(row, dtype, sizes)
        for engine in (plait.load_model, in_onnxruntime):
            if engine is in_onnxruntime:
                allow_for_onnxruntime(trial)

            def through(model, engine=engine):
                model.save(path)
                onnx.checker.check_model(path, full_check=True)
                return engine(path)

            try:
                run = trial.compile(named=not row.static_only, through=through)
                trial.judge(lambda run=run, trial=trial: run(trial, trial.tensors))
            except NoKernelError:
                continue
            except Exception as failure:
                if not (isinstance(failure, plait.Error) and re.search(REFUSALS, str(failure))):
                    yield f"{dtype}, {engine.__name__}: {str(failure)[:300]}"
