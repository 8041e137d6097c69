datasets:
  shop: {source: "demo:books", target: "demo:music"}
  hotels: {target: {path: "demo:hotels", criteria: [value, service, rooms, location]}}

models:
  rotated:
    method: emcdr
    latent_model: {name: implicit-als, factors: {grid: [4, 8]}}
    selection: balanced
    mapper: {name: procrustes, scale: {grid: [true, false]}}
  weighted: {method: multi-criteria, aggregator: nnls}

experiments:
  new-listeners: {dataset: shop, models: rotated, evaluator: {name: cold-start, repeats: 1}}
  next-stay: {dataset: hotels, models: weighted, evaluator: leave-one-out}

deployments:
  music: {dataset: shop, model: rotated, gate: true}
  hotels: {dataset: hotels, model: weighted, gate: {evaluator: leave-one-out}}
