// Package plugin finds, runs and installs Helm's plugins: those that are programs, with a plugin.yaml in either of
// Helm's two formats. It shares Helm's folder of plugins.
package plugin

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/kubectl-release/internal/textenc"
)

// The types of plugin, as plugin.yaml names them.
const (
	TypeCommand      = "cli/v1"
	TypeDownloader   = "getter/v1"
	TypePostRenderer = "postrenderer/v1"
)

// Plugin is what a plugin.yaml says, whichever its format.
type Plugin struct {
	Name, Version, Type, SourceURL string
	// APIVersion is "v1" or "legacy".
	APIVersion          string
	ShortHelp, LongHelp string
	// Dir is the plugin's folder, or the link to it.
	Dir string

	wasm        bool
	ignoreArgs  bool
	commands    []platformCommand
	downloaders []downloader
	hooks       map[string][]platformCommand
	// shellHooks says that the hooks are scripts for sh, which expands their variables itself.
	shellHooks bool
}

// platformCommand is a command for one system, or for all if it names none.
type platformCommand struct {
	OS      string   `yaml:"os"`
	Arch    string   `yaml:"arch"`
	Command string   `yaml:"command"`
	Args    []string `yaml:"args"`
}

type downloader struct {
	Schemes  []string          `yaml:"protocols"`
	Commands []platformCommand `yaml:"platformCommand"`
}

type legacyManifest struct {
	Name            string                       `yaml:"name"`
	Version         string                       `yaml:"version"`
	Usage           string                       `yaml:"usage"`
	Description     string                       `yaml:"description"`
	IgnoreFlags     bool                         `yaml:"ignoreFlags"`
	Command         string                       `yaml:"command"`
	PlatformCommand []platformCommand            `yaml:"platformCommand"`
	Hooks           map[string]string            `yaml:"hooks"`
	PlatformHooks   map[string][]platformCommand `yaml:"platformHooks"`
	Downloaders     []struct {
		Protocols []string `yaml:"protocols"`
		Command   string   `yaml:"command"`
	} `yaml:"downloaders"`
}

type v1Manifest struct {
	Name      string `yaml:"name"`
	Version   string `yaml:"version"`
	Type      string `yaml:"type"`
	Runtime   string `yaml:"runtime"`
	SourceURL string `yaml:"sourceURL"`
	Config    struct {
		ShortHelp   string   `yaml:"shortHelp"`
		LongHelp    string   `yaml:"longHelp"`
		IgnoreFlags bool     `yaml:"ignoreFlags"`
		Protocols   []string `yaml:"protocols"`
	} `yaml:"config"`
	RuntimeConfig struct {
		PlatformCommand  []platformCommand            `yaml:"platformCommand"`
		PlatformHooks    map[string][]platformCommand `yaml:"platformHooks"`
		ProtocolCommands []downloader                 `yaml:"protocolCommands"`
	} `yaml:"runtimeConfig"`
}

func parseManifest(data []byte) (*Plugin, error) {
	var document yaml.Node
	err := yaml.NewDecoder(bytes.NewReader(textenc.UTF8(data))).Decode(&document)
	if errors.Is(err, io.EOF) {
		return nil, errors.New("it is empty")
	}
	var format struct {
		APIVersion string `yaml:"apiVersion"`
	}
	if err := cmp.Or(err, document.Decode(&format)); err != nil {
		return nil, err
	}
	var p *Plugin
	switch format.APIVersion {
	case "":
		p, err = fromLegacy(&document)
	case "v1":
		p, err = fromV1(&document)
	default:
		err = fmt.Errorf("apiVersion %q is not known; use v1, or leave it out for the legacy format", format.APIVersion)
	}
	if err != nil {
		return nil, err
	}
	// Both become part of a file's name.
	const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	if p.Name == "" || strings.Trim(p.Name, nameCharacters) != "" {
		return nil, fmt.Errorf("the name %q must consist of letters, digits, _ and -", p.Name)
	}
	if strings.Trim(p.Version, nameCharacters+".+") != "" {
		return nil, fmt.Errorf("%q is not a version such as 1.2.3", p.Version)
	}
	return p, nil
}

func fromLegacy(document *yaml.Node) (*Plugin, error) {
	var m legacyManifest
	if err := document.Decode(&m); err != nil {
		return nil, err
	}
	p := &Plugin{
		Name: m.Name, Version: m.Version, Type: TypeCommand, APIVersion: "legacy", ShortHelp: m.Usage, LongHelp: m.Description,
		ignoreArgs: m.IgnoreFlags, commands: m.PlatformCommand, hooks: m.PlatformHooks,
	}
	// Helm 3 took command as the fallback for platformCommand, and published plugins have both.
	if m.Command != "" {
		p.commands = append(p.commands, platformCommand{Command: m.Command})
	}
	if len(p.hooks) == 0 {
		p.hooks, p.shellHooks = map[string][]platformCommand{}, true
		for event, script := range m.Hooks {
			p.hooks[event] = []platformCommand{{Command: "sh", Args: []string{"-c", script}}}
		}
	}
	for _, d := range m.Downloaders {
		if d.Command == "" || len(d.Protocols) == 0 {
			return nil, errors.New("each of its downloaders needs a command and protocols")
		}
		p.Type = TypeDownloader
		p.downloaders = append(p.downloaders, downloader{d.Protocols, []platformCommand{{Command: d.Command}}})
	}
	return p, nil
}

func fromV1(document *yaml.Node) (*Plugin, error) {
	var m v1Manifest
	if err := document.Decode(&m); err != nil {
		return nil, err
	}
	switch {
	case m.Type != TypeCommand && m.Type != TypeDownloader && m.Type != TypePostRenderer:
		return nil, fmt.Errorf("type %q is not one of %s, %s and %s", m.Type, TypeCommand, TypeDownloader, TypePostRenderer)
	case m.Runtime != "subprocess" && m.Runtime != "extism/v1":
		return nil, fmt.Errorf("runtime %q is not known; use subprocess", m.Runtime)
	case m.Version == "":
		return nil, errors.New("it has no version")
	case m.Type == TypeDownloader && len(m.Config.Protocols) == 0:
		return nil, errors.New("a getter needs config.protocols")
	}
	p := &Plugin{
		Name: m.Name, Version: m.Version, Type: m.Type, APIVersion: "v1", SourceURL: m.SourceURL,
		ShortHelp: m.Config.ShortHelp, LongHelp: m.Config.LongHelp, ignoreArgs: m.Config.IgnoreFlags,
		wasm: m.Runtime != "subprocess", commands: m.RuntimeConfig.PlatformCommand, hooks: m.RuntimeConfig.PlatformHooks,
	}
	if m.Type != TypeDownloader {
		return p, nil
	}
	// Only config.protocols registers a scheme. protocolCommands only says which command to run for it.
	for _, scheme := range m.Config.Protocols {
		commands := p.commands
		if own := downloaderOf(m.RuntimeConfig.ProtocolCommands, scheme); own != nil {
			commands = own.Commands
		}
		p.downloaders = append(p.downloaders, downloader{[]string{scheme}, commands})
	}
	return p, nil
}

func downloaderOf(downloaders []downloader, scheme string) *downloader {
	for i, d := range downloaders {
		if slices.Contains(d.Schemes, scheme) {
			return &downloaders[i]
		}
	}
	return nil
}

// IsCommand reports whether the plugin adds a command. A legacy downloader may, as helm-s3 does.
func (p *Plugin) IsCommand() bool {
	return p.Type == TypeCommand || p.APIVersion == "legacy" && len(p.commands) > 0
}

// CheckRuntime refuses a plugin that is not a program.
func (p *Plugin) CheckRuntime() error {
	if p.wasm {
		return fmt.Errorf("plugin %q is a Wasm module, and only plugins with the runtime subprocess can run here\nUse a subprocess build of it, or Helm itself for this command", p.Name)
	}
	return nil
}
