"""Work that takes many steps: experiments, tuning, deployments, batches on a cluster, reports, downloads."""
