# The protocol of the EMCDR paper (Man, Shen, Jin and Cheng, IJCAI 2017, section 4) on films, with shared items.
# Get the data with `tastebridge datasets get ml-latest-small movietweetings --to examples/emcdr-paper/data`.
store: films.db

datasets:
  films:
    shared: items
    source: {path: data/ml-latest-small/ratings.csv, links: data/ml-latest-small/links.csv}
    target: data/movietweetings/ratings.dat

models:
  # With our defaults.
  mf-lin: {method: emcdr, latent_model: mf, mapper: linear}
  mf-mlp: {method: emcdr, latent_model: mf, mapper: mlp}
  bpr-lin: {method: emcdr, latent_model: bpr, mapper: linear}
  bpr-mlp: {method: emcdr, latent_model: bpr, mapper: mlp}
  bpr-cmf: {method: cmf, latent_model: bpr}
  bpr-cst: {method: cst, latent_model: bpr}
  bpr-lfm: {method: lfm, latent_model: bpr}

  # The paper's own models. It chooses the step size and the penalty by five-fold cross-validation.
  CMF:
    method: cmf
    latent_model: &mf
      {name: mf, as_printed: true, learning_rate: {grid: [0.001, 0.003]}, regularization: {grid: [0.01, 0.05]}}
  CST: {method: cst, latent_model: *mf}
  LFM: {method: lfm, latent_model: *mf}
  MF-LIN: {method: emcdr, latent_model: *mf, mapper: &linear {name: linear, as_printed: true}}
  MF-MLP: {method: emcdr, latent_model: *mf, mapper: &mlp {name: mlp, as_printed: true}}
  BPR-CMF:
    method: cmf
    latent_model: &bpr
      {name: bpr, as_printed: true, learning_rate: {grid: [0.05, 0.2]}, regularization: {grid: [0.02, 0.1]}}
  BPR-CST: {method: cst, latent_model: *bpr}
  BPR-LFM: {method: lfm, latent_model: *bpr}
  BPR-LIN: {method: emcdr, latent_model: *bpr, mapper: *linear}
  BPR-MLP: {method: emcdr, latent_model: *bpr, mapper: *mlp}

experiments:
  ratings: # Table 3
    dataset: films
    models: [cmf, cst, lfm, mf-lin, mf-mlp]
    baselines: [ave, bias]
    sweep: &sizes {latent_model.factors: [20, 50, 100]}
    evaluator: &protocol {name: cold-start, fractions: [0.1, 0.2, 0.3, 0.4, 0.5], repeats: 10, metrics: rmse}

  ranking: # Table 4
    dataset: films
    models: [bpr-cmf, bpr-cst, bpr-lfm, bpr-lin, bpr-mlp]
    baselines: [popular]
    sweep: *sizes
    evaluator: {<<: *protocol, metrics: [auc, ndcg]}

  popularity: # Figure 2
    dataset: films
    models: [mf-lin, mf-mlp]
    baselines: [bias]
    sweep: {selection.top: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0]}
    evaluator: {<<: *protocol, fractions: 0.1}

  printed-rmse: # Table 3, as printed. tables.py runs this and the next at a quarter of the cost.
    dataset: films
    models: [CMF, CST, LFM, MF-LIN, MF-MLP]
    baselines: [ave, bias, mf-lin]
    sweep: *sizes
    tuning: {folds: 5}
    evaluator: *protocol

  printed-auc: # Table 4, as printed. Like the paper's BPR, it sets higher ratings against lower ones.
    dataset: films
    models: [BPR-CMF, BPR-CST, BPR-LFM, BPR-LIN, BPR-MLP]
    baselines: [bias, mf-lin]
    sweep: *sizes
    tuning: {folds: 5}
    evaluator: {<<: *protocol, metrics: auc, candidates: tested, liked: 8}
