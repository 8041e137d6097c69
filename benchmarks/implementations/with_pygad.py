"""PyGAD, with a process for each thread and one numpy call for a generation's fitness."""

from multiprocessing import get_context

import numpy as np
import pygad


def _weights(rows):
    overall, criteria = rows[:, 2:3], rows[:, 3:]

    def fitness(search, genes, positions):
        genes = genes + 1e-6
        return 1 / (np.square(criteria @ genes.T / genes.sum(axis=1) - overall).mean(axis=0) + 1e-6)

    search = pygad.GA(
        num_generations=100, sol_per_pop=50, num_parents_mating=50, num_genes=criteria.shape[1],
        fitness_func=fitness, fitness_batch_size=50, parent_selection_type="rws", keep_elitism=1,
        crossover_probability=0.9, mutation_probability=0.05, mutation_by_replacement=True,
        init_range_low=0, init_range_high=1, random_mutation_min_val=0, random_mutation_max_val=1,
        random_seed=0, suppress_warnings=True,
    )  # fmt: skip
    search.run()
    genes = search.best_solution(search.last_generation_fitness)[0] + 1e-6
    return genes / genes.sum()


def ga(job, users):
    rows = job.frame("train").to_numpy(float)
    histories = [rows[rows[:, 0] == user] for user in range(users)]
    with get_context("fork").Pool(job.threads) as pool, job.timed():
        return pool.map(_weights, histories)
