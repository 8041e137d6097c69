# The demo. `demo:` paths are generated data; put your own files in their place (docs/registry.md).
datasets:
  shop: {shared: users, source: "demo:books", target: "demo:music"}

models:
  mf-linear: {method: emcdr, latent_model: mf, mapper: linear}
  mf-mlp: {method: emcdr, latent_model: mf, mapper: mlp}
  bpr-linear: {method: emcdr, latent_model: bpr, mapper: linear}
  bpr-mlp: {method: emcdr, latent_model: bpr, mapper: mlp}

experiments:
  new-listeners:
    dataset: shop
    models: [mf-linear, mf-mlp, bpr-linear, bpr-mlp]
    evaluator: {name: cold-start, fractions: [0.2], repeats: 3}
