# The protocol of the EMCDR paper (Man, Shen, Jin and Cheng, IJCAI 2017, section 4) on Douban, with shared users.
# Get the data with `tastebridge datasets get douban --to examples/emcdr-paper/data`.
store: douban.db

datasets:
  douban:
    shared: users
    source: data/douban/book.dat
    target: data/douban/music.dat

models:
  mf-lin: {method: emcdr, latent_model: mf, mapper: linear}
  mf-mlp: {method: emcdr, latent_model: mf, mapper: mlp}
  bpr-lin: {method: emcdr, latent_model: bpr, mapper: linear}
  bpr-mlp: {method: emcdr, latent_model: bpr, mapper: mlp}
  bpr-cmf: {method: cmf, latent_model: bpr}
  bpr-cst: {method: cst, latent_model: bpr}
  bpr-lfm: {method: lfm, latent_model: bpr}

  # The paper chooses the step size and the penalty by five-fold cross-validation.
  tuned-cmf:
    method: cmf
    latent_model: &open
      name: mf
      learning_rate: {grid: [0.02, 0.05]}
      regularization: {grid: [0.01, 0.03, 0.1]}
  tuned-cst: {method: cst, latent_model: *open}
  tuned-lfm: {method: lfm, latent_model: *open}
  tuned-lin: {method: emcdr, latent_model: *open, mapper: linear}
  tuned-mlp: {method: emcdr, latent_model: *open, mapper: mlp}

  # Its own model has no biases, and its linear map a fixed penalty and no intercept.
  as-printed:
    method: emcdr
    latent_model: {name: mf, biases: false}
    mapper: {name: linear, regularization: 0.01, intercept: false}

experiments:
  ratings: # Table 5
    dataset: douban
    models: [cmf, cst, lfm, mf-lin, mf-mlp]
    baselines: [ave, bias]
    sweep: &sizes {latent_model.factors: [20, 50, 100]}
    evaluator: &protocol {name: cold-start, fractions: [0.1, 0.2, 0.3, 0.4, 0.5], repeats: 10, metrics: rmse}

  ranking: # Table 6
    dataset: douban
    models: [bpr-cmf, bpr-cst, bpr-lfm, bpr-lin, bpr-mlp]
    baselines: [popular]
    sweep: *sizes
    evaluator: {<<: *protocol, metrics: [auc, ndcg]}

  popularity: # Figure 2
    dataset: douban
    models: [mf-lin, mf-mlp]
    baselines: [bias]
    sweep: {selection.top: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0]}
    evaluator: {<<: *protocol, fractions: 0.1}

  without-biases:
    dataset: douban
    models: [as-printed]
    baselines: [ave, bias]
    evaluator: *protocol

  tuned: # Table 5 again. Each trial trains 31 times.
    dataset: douban
    models: [tuned-cmf, tuned-cst, tuned-lfm, tuned-lin, tuned-mlp]
    baselines: [ave, bias]
    sweep: *sizes
    tuning: {folds: 5}
    evaluator: *protocol
