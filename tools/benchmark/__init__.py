"""What coldspot costs, as ratios within one run."""
