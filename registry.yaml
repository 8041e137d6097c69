# The demo. `demo:` paths are generated data; put your own files in their place (docs/registry.md).
datasets:
  shop: {shared: users, source: "demo:books", target: "demo:music"}
  hotels: {target: {path: "demo:hotels", criteria: [value, service, rooms, location]}}
  orders: {target: "demo:orders", goal: purchase}

models:
  paper: {method: emcdr, latent_model: mf, mapper: linear}
  paper-ranking: {method: emcdr, latent_model: bpr, mapper: mlp}
  weighted: {method: multi-criteria, predictor: user-cf, aggregator: {name: ga, mode: filter}}
  unweighted: {method: multi-criteria, predictor: user-cf, aggregator: equal}

experiments:
  new-listeners:
    dataset: shop
    models: [auto, paper, paper-ranking]
    evaluator: {name: cold-start, fractions: [0.2], repeats: 3, metrics: [rmse, mae, ndcg, recall], liked: 3}
  hotel-guests:
    dataset: hotels
    models: [auto, weighted, unweighted]
    evaluator: {name: holdout, repeats: 3, metrics: [rmse, mae, ndcg, recall], liked: 3}
  later-orders:
    dataset: orders
    models: [auto]
    evaluator: {name: later, metrics: [ndcg, recall]}

deployments:
  music: {dataset: shop, model: auto}
