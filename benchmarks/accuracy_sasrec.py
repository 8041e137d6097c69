"""Trains RecTools' SASRec for a given time: `python accuracy_sasrec.py TASK.npz LISTS.npz`.

It imports nothing of Tastebridge, so that it can run from an environment of its own, with `rectools[torch]`.
"""

import datetime
import sys

import numpy as np
import pandas as pd
import torch
from pytorch_lightning import Trainer, seed_everything
from rectools import Columns
from rectools.dataset import Dataset
from rectools.models import SASRecModel

# A small network with sampled negatives, so that a processor gets through several epochs. These were not tuned.
SETTINGS = {
    "n_factors": 64,
    "n_blocks": 2,
    "n_heads": 2,
    "session_max_len": 20,
    "loss": "sampled_softmax",
    "n_negatives": 64,
    "lr": 0.003,
}


def dataset_of(rows):
    """From (user, item) rows, each user's in order."""
    moments = pd.to_datetime(np.arange(len(rows)), unit="s")
    columns = {Columns.User: rows[:, 0], Columns.Item: rows[:, 1], Columns.Weight: 1.0, Columns.Datetime: moments}
    return Dataset.construct(pd.DataFrame(columns))


def trainer(seconds):
    quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False)
    return Trainer(max_time=datetime.timedelta(seconds=seconds), max_epochs=-1, accelerator="cpu", **quiet)


def main(task_path, lists_path):
    task = np.load(task_path)
    seed_everything(0, verbose=False)
    torch.set_num_threads(int(task["threads"]))
    model = SASRecModel(
        **SETTINGS, get_trainer_func=trainer, get_trainer_func_kwargs={"seconds": float(task["seconds"])}
    )
    model.fit(dataset_of(task["training"]))
    known = model.data_preparator.get_known_item_ids().astype(int)
    lists = model.recommend(
        task["users"],
        dataset_of(task["history"]),
        k=int(task["length"]),
        filter_viewed=True,
        items_to_recommend=known[known < task["item_count"]],
        on_unsupported_targets="ignore",
    )
    columns = {"users": Columns.User, "items": Columns.Item, "ranks": Columns.Rank}
    arrays = {name: lists[column].to_numpy(np.int32) for name, column in columns.items()}
    np.savez(lists_path, **arrays, epochs=model.fit_trainer.global_step / model.fit_trainer.num_training_batches)


if __name__ == "__main__":
    main(*sys.argv[1:])
