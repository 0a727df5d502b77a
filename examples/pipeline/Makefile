# prospicio writes each output whole or not at all, so make can trust whatever exists.
DATA ?= ../../sample_data/policies.csv
NEW ?= ../../sample_data/new_policies.csv

# build/service holds all that predicting needs: the fit and the members, and no training data.
build/predictions.csv: build/service/fit.json build/service/members/members.json $(NEW)
	cd build/service && prospicio predict fit.json $(abspath $(NEW)) --members members -o ../predictions.csv

build/service/fit.json: build/oof.parquet
	prospicio validate $< --grid penalty=0,0.01,0.1 -o $@

# After an edit to one model, only that model's tasks run again.
build/oof.parquet: $(DATA) build/folds.csv models.toml
	prospicio oof $(DATA) --target claim --models models.toml --folds build/folds.csv \
		--work build/work --save-members build/service/members -o $@

build/service/members/members.json: build/oof.parquet ;

build/folds.csv: $(DATA)
	mkdir -p build/service
	prospicio folds $< --stratify claim -o $@
