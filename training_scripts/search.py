"""Hyperparameter search, and repeats over seeds."""

import dataclasses
import logging
import shutil
import statistics
from collections.abc import Callable
from typing import Any

from clinorm.modeling.modeling_tagger import ClinormTagger
from clinorm.training_scripts.options import Run

log = logging.getLogger(__name__)


def search_and_repeat(run: Run[Any], fit: Callable[[Run[Any]], ClinormTagger]) -> ClinormTagger:
    """Trials and repeats are not resumable, and leave no checkpoints."""

    def attempt(**settings: Any) -> ClinormTagger:
        given = {**run.given, **settings, "save_strategy": "no", "resume_from_checkpoint": None}
        trial = dataclasses.replace(run, given=given, output_dir=run.checkpoints / "trial")
        model = fit(trial)
        shutil.rmtree(trial.checkpoints, ignore_errors=True)
        return model

    if run.options.search_trials:
        import optuna

        def objective(trial: optuna.Trial) -> float:
            batch_size = trial.suggest_categorical("per_device_train_batch_size", [8, 16, 32, 64])
            rate = trial.suggest_float("learning_rate", 1e-5, 5e-5, log=True)
            return _mean_f1(attempt(per_device_train_batch_size=batch_size, learning_rate=rate))

        study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
        study.optimize(objective, n_trials=run.options.search_trials)
        log.info("Best settings: %s", study.best_params)
        run.given.update(study.best_params)
    if not run.options.seeds:
        return fit(run)
    best, scores = None, []
    for seed in run.options.seeds:
        model = attempt(seed=seed)
        scores.append(model.config.card["results"])
        best = max(best or model, model, key=_mean_f1)
    assert best is not None
    for index, result in enumerate(best.config.card["results"]):
        values = [results[index]["metrics"]["f1"] for results in scores]
        mean, deviation = statistics.mean(values), statistics.stdev(values) if len(values) > 1 else 0.0
        result["metrics"].update(f1_mean_over_seeds=round(mean, 4), f1_std_over_seeds=round(deviation, 4))
        log.info("%s: F1 %.3f ± %.3f over %d seeds", result["dataset"], mean, deviation, len(values))
    return best


def _mean_f1(model: ClinormTagger) -> float:
    return statistics.mean(float(result["metrics"]["f1"]) for result in model.config.card["results"])
