package mlir

import (
	"bytes"
	"strings"

	"github.com/lawloom/lawloom/internal/diag"
)

const (
	exportFromTorch = "export the model from PyTorch: torch.onnx.export(model, inputs, \"model.onnx\")"
	giveAsWeights   = "give it to --weights or --inputs, beside a program in MLIR or ONNX"
)

// formats has the files that users mistake for MLIR text. Each has its magic at an offset,
// and perhaps a word soon after. FILE stands for its name.
var formats = []struct {
	offset           int
	magic, word      string
	what, conversion string
}{
	{0, "ML\xefR", "StableHLO_v", "a portable StableHLO artifact", "convert it first: stablehlo-translate --deserialize FILE | stablehlo-opt --stablehlo-legalize-to-linalg"},
	{0, "ML\xefR", "", "MLIR bytecode, not text", "convert it first: mlir-opt FILE -o text.mlir"},
	{0, "\x1f\x8b", "", "compressed", "pass it through gzip -dc, and give - for the file"},
	{0, "\xff\xfe", "", "UTF-16, and MLIR is UTF-8", "pass it through iconv -f UTF-16 -t UTF-8, and give - for the file"},
	{0, "\xfe\xff", "", "UTF-16, and MLIR is UTF-8", "pass it through iconv -f UTF-16 -t UTF-8, and give - for the file"},
	{0, "HloModule ", "", "XLA's HLO text", "convert it first: xla-translate --hlo-text-to-mlir-hlo FILE | mlir-hlo-opt --hlo-legalize-to-linalg"},
	{4, "TFL3", "", "a TensorFlow Lite model", "convert it first: python -m tf2onnx.convert --tflite FILE --output model.onnx"},
	{0, "\x89HDF\r\n", "", "an HDF5 file, as of Keras", "convert it first: python -m tf2onnx.convert --keras FILE --output model.onnx"},
	{0, "PK\x03\x04", ".npy", "an archive of NumPy arrays, not a program", giveAsWeights},
	{0, "PK\x03\x04", "metadata.json", "a Keras archive", "export the model from Keras: model.export(\"model.onnx\", format=\"onnx\")"},
	{0, "PK\x03\x04", "", "a zip archive, as PyTorch saves", exportFromTorch},
	{0, "\x80\x02\x8a\x0a", "", "a PyTorch checkpoint", exportFromTorch},
	{0, "\x93NUMPY", "", "a NumPy array, not a program", "put it in an .npz, and " + giveAsWeights},
	{4, "\x00\x00\x00\x00{", "", "a safetensors file, which has weights and no program", giveAsWeights},
	{0, "GGUF", "", "a GGUF file, which has weights and no program", "export the model that it was made from: optimum-cli export onnx --model NAME folder"},
	{0, "BC\xc0\xde", "", "LLVM bitcode", "give the MLIR from before its lowering to LLVM"},
	{0, "; ModuleID", "", "LLVM IR", "give the MLIR from before its lowering to LLVM"},
}

// headerBytes holds the name of a zip archive's first member, and that of the producer of bytecode.
const headerBytes = 256

// otherFormat returns an error that names the format of a file that is no MLIR text, or nil.
func otherFormat(name string, data []byte) error {
	header := data[:min(len(data), headerBytes)]
	for _, f := range formats {
		if bytes.HasPrefix(header[min(f.offset, len(header)):], []byte(f.magic)) && bytes.Contains(header, []byte(f.word)) {
			return diag.Errorf(diag.Span{}, "%s is %s", name, f.what).WithHint("%s", strings.ReplaceAll(f.conversion, "FILE", name))
		}
	}
	return nil
}
