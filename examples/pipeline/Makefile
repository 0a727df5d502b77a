# prospicio writes each output whole or not at all, so make can trust whatever exists.
DATA ?= ../../sample_data/policies.csv
NEW ?= ../../sample_data/new_policies.csv

build/predictions.csv: build/fit.json build/test.parquet
	prospicio predict $^ -o $@

build/fit.json: build/oof.parquet
	prospicio validate $< --grid penalty=0,0.01,0.1 -o $@

# After an edit to one model, only that model's tasks run again.
build/oof.parquet: $(DATA) $(NEW) build/folds.csv models.toml
	prospicio oof $(DATA) --target claim --models models.toml --folds build/folds.csv \
		--work build/work --test $(NEW) --test-out build/test.parquet -o $@

build/test.parquet: build/oof.parquet ;

build/folds.csv: $(DATA)
	mkdir -p build
	prospicio folds $< --stratify claim -o $@
