# The comparison in Hwang's paper (2010), on the Yahoo! Movies users and films that have 20 ratings each.
# Get the data with `tastebridge datasets get yahoo-movies --to examples/multi-criteria-paper/data`.
datasets:
  yahoo:
    min_ratings: 20
    target:
      path: data/yahoo-movies/data_movies.txt
      columns: {user: 1, rating: 6, item: 7}
      criteria: {story: 2, acting: 3, direction: 4, visuals: 5}

models:
  single: &paper-cf {method: user-cf, plain: true}
  equal: {method: multi-criteria, predictor: *paper-cf, aggregator: equal}
  filter: {method: multi-criteria, predictor: *paper-cf, aggregator: {name: ga, mode: filter, as_printed: true}}
  wrapper: {method: multi-criteria, predictor: *paper-cf, aggregator: {name: ga, mode: wrapper, as_printed: true}}
  shrunk: {method: multi-criteria}

experiments:
  top-n:
    dataset: yahoo
    models: [wrapper, filter, equal, shrunk, joint, auto]
    baselines: [single, bias]
    # A grade of 11 is A-. The paper's threshold is not known.
    evaluator:
      name: given-n
      given: 10
      folds: 5
      liked: 11
      candidates: tested
      k: [3, 5, 10, 15, 20, 25, 30]
      metrics: [precision, recall, f1, rmse]
