# clinorm train tagger: multilingual MiniLM, with the defaults of clinorm. One of three that vote on SympTEMIST.
train: [symptemist]
encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
