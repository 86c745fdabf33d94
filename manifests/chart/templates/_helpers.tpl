{{- define "herald.labels" -}}
app.kubernetes.io/name: {{ . }}
app.kubernetes.io/part-of: node-herald
{{- end }}

{{- define "herald.image" -}}
{{- $image := .Values.image }}
{{- if $image.digest -}}
image: {{ printf "%s@%s" $image.repository $image.digest | quote }}
{{- else -}}
image: {{ printf "%s:%s" $image.repository ($image.tag | default .Chart.AppVersion) | quote }}
{{- end }}
{{- with $image.pullPolicy }}
imagePullPolicy: {{ . }}
{{- end }}
{{- end }}

{{/* The fields of a pod that say where it runs. Takes (list $ VALUES). */}}
{{- define "herald.placement" -}}
{{- $root := index . 0 }}
{{- $fields := pick (index . 1) "priorityClassName" "nodeSelector" "affinity" }}
{{- $secrets := list }}
{{- range $root.Values.image.pullSecrets }}
{{- $secrets = append $secrets (dict "name" .) }}
{{- end }}
{{- range $key, $value := set $fields "imagePullSecrets" $secrets }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{/* A pod's labels and annotations. Takes (list NAME VALUES). */}}
{{- define "herald.podMetadata" -}}
labels:
  {{- include "herald.labels" (index . 0) | nindent 2 }}
  {{- with (index . 1).podLabels }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- with (index . 1).podAnnotations }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/*
The objects of a file that kustomize uses too, moved to the release's namespace.
Takes "root" and "file", and may take "metadata" to add and "rename" (a list of old and new text).
*/}}
{{- define "herald.shared" -}}
{{- $text := .root.Files.Get (print "files/" .file) | required (printf "the chart lacks files/%s: use it inside manifests/, or packaged" .file) }}
{{- $text = replace "namespace: node-herald" (printf "namespace: %q" .root.Release.Namespace) $text }}
{{- with .rename }}
{{- $text = replace (index . 0) (index . 1) $text }}
{{- end }}
{{- $metadata := .metadata | default dict }}
{{- range regexSplit "(?m)^---$" $text -1 }}
{{- with fromYaml . }}
---
{{ mergeOverwrite . (dict "metadata" (deepCopy $metadata)) | toYaml }}
{{- end }}
{{- end }}
{{- end }}
