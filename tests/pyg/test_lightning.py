"""The loaders under Lightning's trainer."""

import pytest

pytest.importorskip("torch_geometric")
pytest.importorskip("pytorch_lightning")

import pytorch_lightning as lightning
import torch

from tests.pyg.helpers import collect_epoch, create_loader

OPTIONS = {
    "accelerator": "cpu",
    "logger": False,
    "enable_progress_bar": False,
    "enable_model_summary": False,
}
pytestmark = pytest.mark.filterwarnings("ignore")


class RecordingModule(lightning.LightningModule):
    def __init__(self, **loader_options):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(1))
        self.batches, self.loader_options = [], loader_options

    def train_dataloader(self):
        return create_loader("nodes", **self.loader_options)

    predict_dataloader = train_dataloader

    def training_step(self, batch, batch_index):
        self.batches += collect_epoch([batch])
        return self.weight.sum()

    def predict_step(self, batch, batch_index):
        return batch.input_id

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters())


@pytest.mark.parametrize("step_count", [3, 4])  # an epoch has 3 batches
@pytest.mark.parametrize(
    "options", [{"seed": None}, {"num_workers": 1, "multiprocessing_context": "fork"}]
)
def test_checkpoint_resumes_at_the_next_batch(tmp_path, step_count, options):
    checkpoint = lightning.callbacks.ModelCheckpoint(
        tmp_path, "{step}", every_n_train_steps=step_count, save_top_k=-1
    )
    complete, resumed = RecordingModule(**options), RecordingModule(**options)
    lightning.Trainer(max_epochs=3, callbacks=[checkpoint], **OPTIONS).fit(complete)
    trainer = lightning.Trainer(max_epochs=3, enable_checkpointing=False, **OPTIONS)
    trainer.fit(resumed, ckpt_path=tmp_path / f"step={step_count}.ckpt")
    assert complete.batches[0] != complete.batches[3]
    assert resumed.batches == complete.batches[step_count:]


def test_prediction_reconstructs_the_loader():
    trainer = lightning.Trainer(enable_checkpointing=False, **OPTIONS)
    assert torch.cat(trainer.predict(RecordingModule(shuffle=False))).tolist() == [*range(60)]


class InputRecordingModule(RecordingModule):
    def __init__(self, output_directory):
        super().__init__()
        self.output_directory = output_directory

    def training_step(self, batch, batch_index):
        path = self.output_directory / f"{self.current_epoch}-{self.global_rank}-{batch_index}.pt"
        torch.save(batch.input_id, path)
        return self.weight.sum()


def test_data_parallel_ranks_partition_each_epoch(tmp_path):
    options = {"strategy": "ddp_spawn", "devices": 2, "enable_checkpointing": False, **OPTIONS}
    trainer = lightning.Trainer(max_epochs=2, default_root_dir=tmp_path, **options)
    trainer.fit(InputRecordingModule(tmp_path))
    first, second = (
        torch.cat([torch.load(path) for path in sorted(tmp_path.glob(f"{epoch}-*.pt"))]).tolist()
        for epoch in range(2)
    )
    assert sorted(first) == sorted(second) == [*range(60)]
    assert first != second
