task: questions
dataset_path: csv
dataset_kwargs:
  data_files:
    test: TABLE
test_split: test
output_type: generate_until
doc_to_messages: !function lmms_task.messages
doc_to_visual: !function lmms_task.clips
doc_to_text: !function lmms_task.prompt
doc_to_target: answer
process_results: !function lmms_task.mark
generation_kwargs:
  max_new_tokens: 16
  temperature: 0
metric_list:
  - metric: accuracy
    aggregation: mean
    higher_is_better: true
